"""Where `trimtab plan` keeps plans, and how it prints them."""

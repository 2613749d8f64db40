import sys

from importlinter import Contract, ContractCheck, fields, output


class OnlyImports(Contract):
    """The source modules import nothing but each other, the standard library and the allowed modules."""

    source_modules = fields.SetField(subfield=fields.StringField())
    allowed_modules = fields.SetField(subfield=fields.StringField(), default=set())

    def check(self, graph, verbose):
        sources = {module for module in graph.modules if _is_within(module, self.source_modules)}
        allowed = self.source_modules | self.allowed_modules | sys.stdlib_module_names
        strays = [
            f"{source} imports {imported}"
            for source in sorted(sources)
            for imported in graph.find_modules_directly_imported_by(source)
            if not _is_within(imported, allowed)
        ]
        return ContractCheck(kept=not strays, metadata={"strays": strays})

    def render_broken_contract(self, check):
        for stray in check.metadata["strays"]:
            output.print_error(stray)


def _is_within(module, packages):
    return any(f"{module}.".startswith(f"{package}.") for package in packages)

from typing import Any

from django import forms
from django.contrib.auth.base_user import AbstractBaseUser
from django.contrib.auth.forms import AuthenticationForm

from capacity.accounts.models import PEOPLE_ROLES, Role, User


class SignInForm(AuthenticationForm):
    error_messages = {
        "invalid_login": "That name and password do not match an account.",
        "inactive": "This account cannot sign in.",
    }

    def confirm_login_allowed(self, user: AbstractBaseUser) -> None:
        if not (isinstance(user, User) and user.can(Role.VIEWER)):
            raise forms.ValidationError(self.error_messages["inactive"], code="inactive")


class TokenForm(forms.Form):
    label = forms.CharField(label="What it is for", max_length=100, required=False)
    role = forms.ChoiceField()

    def __init__(self, owner: User, *args: Any) -> None:
        super().__init__(*args)
        self.fields["role"] = forms.ChoiceField(choices=[choice for choice in Role.choices if owner.can(choice[0])])


class NewPersonForm(forms.Form):
    name = forms.CharField(max_length=150, widget=forms.TextInput({"autocapitalize": "none", "autocomplete": "off"}))
    role = forms.ChoiceField(choices=[(role.value, role.label) for role in PEOPLE_ROLES])


class PersonForm(forms.Form):
    role = forms.ChoiceField(choices=Role.choices, required=False)
    is_active = forms.NullBooleanField()


class AuditSearchForm(forms.Form):
    search = forms.CharField(required=False)

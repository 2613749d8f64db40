from django.urls import path

from capacity.accounts.views import account, admin, audit_log, sessions

urlpatterns = [
    path("sign-in/", sessions.sign_in, name="sign-in"),
    path("sign-in/<str:secret>/", sessions.sign_in_by_link, name="sign-in-link"),
    path("sign-out/", sessions.sign_out, name="sign-out"),
    path("account/", account.account, name="account"),
    path("account/tokens/", account.create_token, name="create-token"),
    path("account/tokens/<int:pk>/revoke/", account.revoke_own_token, name="revoke-own-token"),
    path("settings/people/", admin.people_list, name="people"),
    path("settings/people/<int:pk>/", admin.update_person, name="update-person"),
    path("settings/people/<int:pk>/link/", admin.issue_link, name="issue-link"),
    path("settings/tokens/", admin.token_list, name="tokens"),
    path("settings/tokens/<int:pk>/revoke/", admin.revoke_any_token, name="revoke-token"),
    path("settings/approval/", admin.approval, name="approval"),
    path("audit/", audit_log.audit_log, name="audit"),
]

from django.urls import path

from capacity.alerts import views

urlpatterns = [
    path("alerts/", views.alert_list, name="alerts"),
    path("alerts/<int:pk>/dismiss/", views.dismiss, name="dismiss-alert"),
]

from django.urls import path

from capacity.uploads import views

urlpatterns = [
    path("import/", views.uploads, name="uploads"),
    path("import/<int:pk>/", views.upload, name="upload"),
]

from django.urls import path

from enforcement.handout import archive, unit, views

urlpatterns = [
    path("nodes/add/", views.add_node, name="add-node"),
    path(f"agent/{archive.FILE_NAME}", views.agent_file, name="agent-file"),
    path("agent/install.sh", views.install_script, name="install-script"),
    path(f"agent/{unit.NAME}", views.unit_file, name="agent-unit"),
    path("agent/trimtab-agent.nomad.hcl", views.nomad_job, name="nomad-job"),
]

import django_filters
from rest_framework import routers, serializers, viewsets

from capacity.fleet.models import Instance, Node


class InstanceSerializer(serializers.ModelSerializer[Instance]):
    node = serializers.CharField(source="node.name")

    class Meta:
        model = Instance
        fields = [
            "id",
            "node",
            "version",
            "started_at",
            "cpu_used_cores",
            "memory_used_bytes",
            "cpu_limit_cores",
            "cpu_weight",
            "cpuset",
            "memory_limit_bytes",
            "memory_protected_bytes",
        ]


class NodeSerializer(serializers.ModelSerializer[Node]):
    environment = serializers.CharField(source="environment.name", allow_null=True)

    class Meta:
        model = Node
        fields = [
            "id",
            "name",
            "environment",
            "labels",
            "is_reporting",
            "reported_at",
            "cpu_cores",
            "memory_bytes",
            "cpu_used_cores",
            "memory_used_bytes",
            "cgroup_version",
            "enforcing",
            "agent_version",
            "dropped_batches",
            "refused_batches",
            "last_refusal",
        ]


class NodeFilter(django_filters.FilterSet):  # type: ignore[misc]
    search = django_filters.CharFilter("name", "icontains")
    environment = django_filters.CharFilter("environment__name")


class NodeViewSet(viewsets.ReadOnlyModelViewSet[Node]):
    queryset = Node.objects.select_related("environment").defer("readings")
    serializer_class = NodeSerializer
    filterset_class = NodeFilter


router = routers.SimpleRouter()
router.register("nodes", NodeViewSet)
urlpatterns = router.urls

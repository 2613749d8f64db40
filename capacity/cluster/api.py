from rest_framework import serializers

from capacity.cluster.comparison import Comparison, Held, Row
from capacity.cluster.models import JobTask


class JobTaskSerializer(serializers.ModelSerializer[JobTask]):
    """In Nomad's own units."""

    namespace = serializers.CharField(source="job.namespace")
    job = serializers.CharField(source="job.nomad_id")
    job_version = serializers.IntegerField(source="job.version")

    class Meta:
        model = JobTask
        exclude = ["id", "workload", "neighbours_memory_mib", "node_memory_mib"]


class HeldSerializer(serializers.Serializer[Held]):
    value = serializers.FloatField(allow_null=True)
    count = serializers.IntegerField()


class AskRowSerializer(serializers.Serializer[Row]):
    """The kernel holds a memory reservation as protected bytes, and a CPU reservation as a weight."""

    name = serializers.CharField()
    job = serializers.FloatField(allow_null=True)
    allocations = HeldSerializer(many=True)
    kernel = HeldSerializer(many=True)
    allocations_differ = serializers.BooleanField()
    kernel_differs = serializers.BooleanField()


class NomadSerializer(serializers.Serializer[Comparison]):
    task = JobTaskSerializer()
    asks = AskRowSerializer(source="rows", many=True)

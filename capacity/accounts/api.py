from rest_framework import mixins, routers, serializers, viewsets

from capacity.accounts.models import AuditEvent


class AuditEventSerializer(serializers.ModelSerializer[AuditEvent]):
    class Meta:
        model = AuditEvent
        fields = ["id", "at", "actor", "action", "subject_type", "subject_id", "subject", "details"]


class AuditViewSet(mixins.ListModelMixin, viewsets.GenericViewSet[AuditEvent]):
    """The append-only audit log, newest first."""

    queryset = AuditEvent.objects.all()
    serializer_class = AuditEventSerializer
    filterset_fields = ["actor", "action", "subject_type"]


router = routers.SimpleRouter()
router.register("audit", AuditViewSet)
urlpatterns = router.urls

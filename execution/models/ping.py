from django.db import models


class Ping(models.Model):
    """An engine has taken it upon itself to tell the outside monitor of this end of a night run."""

    night = models.ForeignKey("execution.Night", models.CASCADE, related_name="+", db_index=False)
    ended = models.DateTimeField()

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["night", "ended"], name="one_ping_per_end")]

    def __str__(self) -> str:
        return f"Ping for the end at {self.ended}"

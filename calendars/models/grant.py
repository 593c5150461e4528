from django.db import models


class Grant(models.Model):
    """Rights that a role has for one entry alone."""

    role = models.ForeignKey("auth.Group", models.CASCADE, related_name="grants")
    entry = models.ForeignKey("calendars.Entry", models.CASCADE, related_name="grants")
    start_run = models.BooleanField("may start it", default=False)
    stop_run = models.BooleanField("may stop it", default=False)
    view_run = models.BooleanField("may read its log", default=False)

    class Meta:
        verbose_name = "right for one entry"
        verbose_name_plural = "rights for single entries"
        constraints = [models.UniqueConstraint(fields=["role", "entry"], name="one_grant_per_role_and_entry")]

    def __str__(self) -> str:
        return f"{self.role}: {self.entry}"

import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import calendars.models.json_text


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Category",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("code", models.CharField(max_length=64, unique=True)),
                ("name", models.CharField(blank=True, max_length=200)),
            ],
            options={
                "verbose_name_plural": "categories",
                "ordering": ["code"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Company",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("code", models.CharField(max_length=64, unique=True)),
                ("name", models.CharField(blank=True, max_length=200)),
                ("sender", models.EmailField(blank=True, max_length=254)),
            ],
            options={
                "verbose_name_plural": "companies",
                "ordering": ["code"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Note",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("entry_code", models.CharField(db_index=True, max_length=64)),
                ("author", models.CharField(max_length=150)),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
                ("text", models.TextField(max_length=10000)),
            ],
            options={
                "ordering": ["-created", "-id"],
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Report",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("code", models.CharField(max_length=64, unique=True)),
                ("name", models.CharField(blank=True, max_length=200)),
                ("description", models.TextField(blank=True)),
                ("source", models.CharField(blank=True, max_length=64)),
                ("sql", models.TextField(blank=True, verbose_name="SQL")),
                ("function", models.CharField(blank=True, max_length=200)),
                ("parameters", calendars.models.json_text.OrderedJSONField(blank=True, default=list)),
            ],
            options={
                "ordering": ["code"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="WorkingCalendar",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("code", models.CharField(max_length=64, unique=True)),
                ("name", models.CharField(blank=True, max_length=200)),
                ("holidays", models.CharField(blank=True, max_length=64)),
                ("closed", models.JSONField(blank=True, default=list)),
                ("open", models.JSONField(blank=True, default=list)),
            ],
            options={
                "ordering": ["code"],
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Profile",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("printer", models.CharField(blank=True, max_length=127, verbose_name="default printer")),
                ("time_zone", models.CharField(blank=True, max_length=64)),
                ("companies", models.ManyToManyField(blank=True, to="calendars.company")),
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="profile", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("entry_code", models.CharField(max_length=64)),
                ("number", models.PositiveIntegerField()),
                ("document", calendars.models.json_text.OrderedJSONField()),
                ("deleted", models.BooleanField(default=False)),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
                ("author", models.CharField(max_length=150)),
                ("via", models.CharField(max_length=20)),
                ("comment", models.CharField(blank=True, max_length=200)),
            ],
            options={
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(fields=("entry_code", "number"), name="revisions_are_numbered")
                ],
            },
        ),
        migrations.CreateModel(
            name="Entry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("code", models.CharField(max_length=64, unique=True)),
                ("name", models.CharField(max_length=200)),
                ("sequence", models.IntegerField()),
                ("leading", models.BooleanField()),
                ("enabled", models.BooleanField()),
                ("one_off", models.BooleanField()),
                ("links", models.JSONField(null=True)),
                (
                    "category",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, to="calendars.category", to_field="code"
                    ),
                ),
                ("companies", models.ManyToManyField(to="calendars.company")),
                (
                    "report",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, to="calendars.report", to_field="code"
                    ),
                ),
                (
                    "revision",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="calendars.revision"
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "entries",
                "ordering": ["-leading", "sequence", "code"],
                "permissions": [
                    ("write_code", "Can write steps that hold code, commands, SQL, URLs or paths"),
                    ("arrange_entry", "Can set category, sequence and leading"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Site",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("time_zone", models.CharField(blank=True, editable=False, max_length=64)),
                ("night_window", models.CharField(blank=True, max_length=11)),
                ("engine_starts_night", models.BooleanField(default=False)),
                ("holidays", models.CharField(blank=True, max_length=64)),
                ("alert_to", models.JSONField(blank=True, default=list)),
                ("morning_report_to", models.JSONField(blank=True, default=list)),
                ("morning_report_at", models.CharField(blank=True, max_length=5)),
                ("keep_runs", models.CharField(blank=True, max_length=30)),
                ("keep_problems", models.CharField(blank=True, max_length=30)),
                ("keep_output", models.CharField(blank=True, max_length=30)),
                ("keep_lists", models.CharField(blank=True, max_length=30)),
                ("keep_log_files", models.CharField(blank=True, max_length=30)),
                ("keep_at_most", models.PositiveIntegerField(blank=True, null=True)),
            ],
            options={
                "verbose_name": "site settings",
                "verbose_name_plural": "site settings",
                "default_permissions": ("view", "change"),
                "constraints": [models.CheckConstraint(condition=models.Q(("id", 1)), name="there_is_one_site")],
            },
        ),
        migrations.CreateModel(
            name="Grant",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("start_run", models.BooleanField(default=False, verbose_name="may start it")),
                ("stop_run", models.BooleanField(default=False, verbose_name="may stop it")),
                ("view_run", models.BooleanField(default=False, verbose_name="may read its log")),
                (
                    "entry",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="grants", to="calendars.entry"
                    ),
                ),
                (
                    "role",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="grants", to="auth.group"
                    ),
                ),
            ],
            options={
                "verbose_name": "right for one entry",
                "verbose_name_plural": "rights for single entries",
                "constraints": [models.UniqueConstraint(fields=("role", "entry"), name="one_grant_per_role_and_entry")],
            },
        ),
        migrations.CreateModel(
            name="Group",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveIntegerField()),
                (
                    "entry",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="groups", to="calendars.entry"
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="user_groups",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name": "user group",
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(fields=("entry", "user", "number"), name="groups_are_numbered")
                ],
            },
        ),
        migrations.AddIndex(
            model_name="entry",
            index=models.Index(fields=["-leading", "sequence", "code"], name="entries_in_order"),
        ),
    ]

import datetime

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import calendars.models.json_text
import execution.clock


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        ("calendars", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="AuditRecord",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField(db_index=True, default=execution.clock.now, verbose_name="when")),
                ("by", models.CharField(max_length=200)),
                ("kind", models.CharField(max_length=60)),
                ("subject", models.CharField(max_length=300)),
                ("verb", models.CharField(max_length=10)),
                ("changes", calendars.models.json_text.OrderedJSONField(default=list)),
            ],
            options={
                "default_permissions": ("view",),
            },
        ),
        migrations.CreateModel(
            name="Engine",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[("engine", "Engine"), ("nightrun", "Night run"), ("start", "Single start")],
                        max_length=10,
                    ),
                ),
                ("category", models.CharField(blank=True, max_length=64)),
                ("workers", models.PositiveIntegerField()),
                ("user_name", models.CharField(blank=True, max_length=150, verbose_name="runs system entries as")),
                ("interval", models.DurationField(null=True, verbose_name="interval in force")),
                ("host", models.CharField(max_length=255)),
                ("machine", models.CharField(max_length=100)),
                ("process", models.CharField(max_length=50)),
                ("started", models.DateTimeField(default=execution.clock.now)),
                ("seen", models.DateTimeField(default=execution.clock.now, verbose_name="last sign of life")),
                ("beats", models.BigIntegerField(default=0)),
                ("ended", models.DateTimeField(db_index=True, null=True)),
                ("ending", models.CharField(blank=True, max_length=200)),
            ],
            options={
                "default_permissions": ("view",),
            },
        ),
        migrations.CreateModel(
            name="KeptUsual",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("taken", models.DateTimeField()),
                ("last_step", models.BigIntegerField()),
                ("lengths", calendars.models.json_text.OrderedJSONField()),
                ("large_counters", calendars.models.json_text.OrderedJSONField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="LiftedPause",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("category", models.CharField(blank=True, max_length=64, unique=True)),
                ("since", models.DateTimeField()),
                ("until", models.DateTimeField()),
                ("by", models.CharField(max_length=150)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="MorningMail",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("day", models.DateField(unique=True)),
                ("created", models.DateTimeField(default=execution.clock.now)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Pause",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("category", models.CharField(blank=True, max_length=64, unique=True)),
                ("since", models.DateTimeField(default=execution.clock.now)),
                ("by", models.CharField(max_length=150)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Pruned",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("entry_code", models.CharField(max_length=64, unique=True)),
                ("through", models.DateField()),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Account",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=150)),
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="account", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "verbose_name": "operating-system account",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="EngineEvent",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField(default=execution.clock.now)),
                ("text", models.TextField()),
                (
                    "engine",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="events", to="execution.engine"
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="FeedLink",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100)),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("created", models.DateTimeField(default=execution.clock.now)),
                ("fetched", models.DateTimeField(null=True)),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="feed_links",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Night",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("date", models.DateField()),
                ("category", models.CharField(blank=True, max_length=64)),
                ("host", models.CharField(blank=True, max_length=255)),
                ("for_engines", models.BooleanField(default=False)),
                ("past", models.BooleanField(default=False)),
                ("repairing", models.BooleanField(default=False)),
                ("started_by", models.CharField(max_length=200)),
                ("started", models.DateTimeField(default=execution.clock.now)),
                ("opened", models.DateTimeField(default=execution.clock.now)),
                ("closes", models.DateTimeField(null=True)),
                ("ended", models.DateTimeField(db_index=True, null=True)),
                (
                    "holder",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="held_nights",
                        to="execution.engine",
                    ),
                ),
            ],
            options={
                "verbose_name": "night run",
                "permissions": [("start_night", "Can start a night run")],
                "default_permissions": ("view",),
            },
        ),
        migrations.CreateModel(
            name="Ping",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("ended", models.DateTimeField()),
                (
                    "night",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="execution.night",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="ReadyMadeRole",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=150, unique=True)),
                ("given", models.JSONField(default=list)),
                (
                    "role",
                    models.OneToOneField(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="auth.group"
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("entry_code", models.CharField(blank=True, max_length=64, verbose_name="entry")),
                ("name", models.CharField(max_length=200)),
                ("task_document", calendars.models.json_text.OrderedJSONField(null=True)),
                ("group", models.CharField(blank=True, max_length=160)),
                ("user_name", models.CharField(blank=True, max_length=150, verbose_name="user")),
                ("company", models.CharField(blank=True, max_length=64)),
                ("category", models.CharField(blank=True, max_length=64)),
                (
                    "trigger",
                    models.CharField(
                        choices=[
                            ("schedule", "Its schedule"),
                            ("make-up", "Its schedule, made up later"),
                            ("startup", "An engine's start"),
                            ("hand", "By hand"),
                            ("program", "A program"),
                            ("call", "Another entry"),
                            ("repair", "A repair"),
                        ],
                        max_length=10,
                        verbose_name="started by",
                    ),
                ),
                ("started_by", models.CharField(blank=True, max_length=200)),
                ("override", models.CharField(blank=True, max_length=500)),
                ("date", models.DateField()),
                ("due", models.DateTimeField(null=True)),
                ("slot", models.CharField(blank=True, max_length=32)),
                ("slots", models.PositiveBigIntegerField(default=1)),
                ("parent_step", models.CharField(blank=True, max_length=30)),
                ("root", models.BigIntegerField(null=True)),
                ("repair", models.PositiveIntegerField(default=0)),
                ("rank", models.IntegerField(default=100)),
                ("heavy", models.BooleanField(default=False)),
                ("lock", models.CharField(blank=True, max_length=64)),
                ("ready", models.BooleanField(default=True)),
                ("wake", models.DateTimeField(null=True)),
                ("expires", models.DateTimeField(null=True)),
                ("wait_limit", models.DurationField(default=datetime.timedelta(seconds=14400))),
                ("held_for", models.CharField(blank=True, max_length=80)),
                ("held_since", models.DateTimeField(null=True)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("running", "Running"),
                            ("succeeded", "Succeeded"),
                            ("handled", "Handled"),
                            ("failed", "Failed"),
                            ("lost", "Lost"),
                            ("stopped", "Stopped"),
                            ("cancelled", "Cancelled"),
                            ("skipped", "Skipped"),
                            ("missed", "Missed"),
                            ("blocked", "Blocked"),
                        ],
                        default="waiting",
                        max_length=10,
                    ),
                ),
                ("message", models.TextField(blank=True)),
                ("warning", models.BooleanField(default=False)),
                ("counters", calendars.models.json_text.OrderedJSONField(default=dict)),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("bookmark", calendars.models.json_text.OrderedJSONField(default=dict)),
                ("claims", models.PositiveIntegerField(default=0)),
                ("worker", models.IntegerField(null=True)),
                ("stopped_by", models.CharField(blank=True, max_length=200)),
                ("created", models.DateTimeField(default=execution.clock.now)),
                ("started", models.DateTimeField(null=True)),
                ("ended", models.DateTimeField(null=True)),
                (
                    "engine",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="runs",
                        to="execution.engine",
                    ),
                ),
                (
                    "night",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="runs",
                        to="execution.night",
                    ),
                ),
                (
                    "parent",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="called",
                        to="execution.run",
                    ),
                ),
                (
                    "repair_of",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="repairs",
                        to="execution.run",
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="calendars.revision",
                    ),
                ),
            ],
            options={
                "permissions": [("start_run", "Can start entries"), ("stop_run", "Can stop and cancel runs")],
                "default_permissions": ("view",),
            },
        ),
        migrations.CreateModel(
            name="Message",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("sender", models.CharField(max_length=400, verbose_name="from")),
                ("to", models.TextField()),
                ("subject", models.CharField(max_length=300)),
                ("body", models.TextField(blank=True)),
                ("attachments", models.JSONField(default=list)),
                ("is_alert", models.BooleanField(default=False)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("held", "Held"),
                            ("waiting", "Waiting"),
                            ("sending", "Sending"),
                            ("sent", "Sent"),
                            ("failed", "Failed"),
                            ("withheld", "Withheld"),
                        ],
                        default="waiting",
                        max_length=10,
                    ),
                ),
                ("error", models.TextField(blank=True)),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("created", models.DateTimeField(db_index=True, default=execution.clock.now)),
                ("tried", models.DateTimeField(null=True)),
                ("next_try", models.DateTimeField(default=execution.clock.now, null=True)),
                (
                    "run",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="messages",
                        to="execution.run",
                    ),
                ),
            ],
            options={
                "permissions": [("send_message", "Can send messages again, or withhold them")],
                "default_permissions": ("view",),
            },
        ),
        migrations.CreateModel(
            name="IdempotencyKey",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("user_name", models.CharField(max_length=150)),
                ("key", models.CharField(max_length=255)),
                ("request_digest", models.CharField(max_length=64)),
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="execution.run"
                    ),
                ),
            ],
            options={
                "permissions": [("create_task", "Can create tasks, and look after their own")],
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="SavedList",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("is_failure_step", models.BooleanField(default=False)),
                ("position", models.PositiveIntegerField()),
                ("company", models.CharField(blank=True, max_length=64)),
                ("date", models.DateField()),
                ("name", models.CharField(max_length=200)),
                ("report_name", models.CharField(max_length=200)),
                ("values", calendars.models.json_text.OrderedJSONField(default=list)),
                ("folder", models.CharField(max_length=100)),
                ("rows", models.PositiveBigIntegerField(null=True)),
                ("formats", calendars.models.json_text.OrderedJSONField(default=list)),
                ("csv_style", models.CharField(blank=True, max_length=20)),
                ("mailed_to", models.TextField(blank=True)),
                ("printed_on", models.CharField(blank=True, max_length=200)),
                ("warnings", calendars.models.json_text.OrderedJSONField(default=list)),
                ("created", models.DateTimeField(db_index=True, default=execution.clock.now)),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="lists",
                        to="execution.run",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="saved_lists",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="StepLog",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("attempt", models.PositiveIntegerField()),
                ("is_failure_step", models.BooleanField()),
                ("position", models.PositiveIntegerField()),
                ("name", models.CharField(max_length=200)),
                ("action", models.CharField(max_length=30)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("running", "Running"),
                            ("succeeded", "Succeeded"),
                            ("handled", "Handled"),
                            ("failed", "Failed"),
                            ("lost", "Lost"),
                            ("stopped", "Stopped"),
                            ("cancelled", "Cancelled"),
                            ("skipped", "Skipped"),
                            ("missed", "Missed"),
                            ("blocked", "Blocked"),
                        ],
                        default="running",
                        max_length=10,
                    ),
                ),
                ("message", models.TextField(blank=True)),
                ("counters", calendars.models.json_text.OrderedJSONField(default=dict)),
                ("progress", models.FloatField(null=True)),
                ("output", models.TextField(blank=True)),
                ("started", models.DateTimeField()),
                ("ended", models.DateTimeField(null=True)),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="steps",
                        to="execution.run",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Switches",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("integrations", models.BooleanField(default=True)),
                ("test_system", models.BooleanField(default=False)),
                ("location", models.CharField(max_length=200)),
            ],
            options={
                "verbose_name": "switches",
                "verbose_name_plural": "switches",
                "default_permissions": ("view", "change"),
                "constraints": [
                    models.CheckConstraint(condition=models.Q(("id", 1)), name="there_is_one_row_of_switches")
                ],
            },
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("purpose", models.CharField(blank=True, max_length=200)),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("ending", models.CharField(max_length=4, verbose_name="ends in")),
                ("created", models.DateTimeField(default=execution.clock.now)),
                ("expires", models.DateTimeField(null=True)),
                ("revoked", models.DateTimeField(null=True)),
                ("last_used", models.DateTimeField(null=True)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="tokens", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "default_permissions": ("view", "change"),
            },
        ),
        migrations.CreateModel(
            name="Trouble",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("entry_code", models.CharField(blank=True, max_length=64)),
                ("group", models.CharField(blank=True, max_length=200)),
                ("company", models.CharField(blank=True, max_length=64)),
                ("since", models.DateTimeField()),
                ("latest", models.DateTimeField()),
                ("count", models.PositiveBigIntegerField(default=0)),
                ("audience", models.BigIntegerField(default=0)),
                ("told", models.DateTimeField(null=True)),
                ("causes", models.JSONField(default=dict)),
            ],
            options={
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(fields=("entry_code", "group", "company"), name="one_trouble_per_lane")
                ],
            },
        ),
        migrations.CreateModel(
            name="Cursor",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("entry_code", models.CharField(db_index=True, max_length=64)),
                ("group", models.CharField(blank=True, max_length=160)),
                ("rule", calendars.models.json_text.OrderedJSONField()),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("night", "Night"),
                            ("timed", "Timed"),
                            ("interval", "Interval"),
                            ("startup", "Startup"),
                        ],
                        max_length=10,
                    ),
                ),
                ("category", models.CharField(blank=True, max_length=64)),
                ("leading", models.BooleanField(default=False)),
                ("active", models.BooleanField(default=False)),
                ("since", models.DateTimeField(null=True)),
                ("next_at", models.DateTimeField(db_index=True, null=True)),
                ("next_date", models.DateField(db_index=True, null=True)),
                ("accounted_at", models.DateTimeField(null=True)),
                ("accounted_date", models.DateField(null=True)),
                ("late_for", models.DateField(null=True)),
                ("used", models.BooleanField(default=False)),
                ("removed", models.BooleanField(default=False)),
                ("fault", models.CharField(blank=True, max_length=300)),
                (
                    "revision",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="calendars.revision",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
                "indexes": [
                    models.Index(condition=models.Q(("leading", True)), fields=["next_date"], name="leading_cursors"),
                    models.Index(fields=["category", "next_at"], name="cursors_by_category"),
                    models.Index(fields=["fault"], name="cursors_by_fault"),
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="night",
            constraint=models.UniqueConstraint(fields=("date", "category"), name="one_night_per_date_and_category"),
        ),
        migrations.AddConstraint(
            model_name="ping",
            constraint=models.UniqueConstraint(fields=("night", "ended"), name="one_ping_per_end"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(
                    ("ended__isnull", True), ("ready", True), ("wake__isnull", True), ("worker__isnull", True)
                ),
                fields=["night", "rank", "due", "id"],
                name="queued_runs",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(
                    ("ended__isnull", True),
                    ("ready", True),
                    ("wake__isnull", True),
                    ("worker__isnull", True),
                    models.Q(("started__isnull", False), ("parent__isnull", False), _connector="OR"),
                ),
                fields=["night", "rank", "due", "id"],
                name="runs_to_go_on",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("wake__isnull", False)), fields=["held_for", "company"], name="held_runs"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("ended__isnull", True)),
                fields=["entry_code", "group", "company"],
                name="open_runs_by_lane",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("ended__isnull", True), ("night__isnull", False)),
                fields=["night", "rank"],
                name="open_runs_by_rank",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("ended__isnull", True), ("lock__isnull", False)),
                fields=["lock", "rank"],
                name="open_runs_by_lock",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(condition=models.Q(("wake__isnull", False)), fields=["wake"], name="sleeping_runs"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("expires__isnull", False)), fields=["expires"], name="expiring_runs"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(condition=models.Q(("night__isnull", False)), fields=["night"], name="runs_by_night"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("night__isnull", False), ("rank__lt", 0)),
                fields=["night", "rank"],
                name="leading_runs",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("night__isnull", False), ("ended__isnull", False)),
                fields=["night", "ended"],
                name="ended_runs",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(condition=models.Q(("parent__isnull", False)), fields=["parent"], name="called_runs"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(condition=models.Q(("repair_of__isnull", False)), fields=["repair_of"], name="repairs"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("engine__isnull", False)), fields=["engine", "state"], name="runs_by_engine"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["entry_code", "id"], name="runs_by_entry"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["entry_code", "date", "company"], name="runs_by_entry_and_date"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["date", "rank", "category", "company", "user_name"], name="runs_by_date"),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["state", "id"], name="runs_by_state"),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(("slot", ""), _negated=True),
                fields=("entry_code", "slot", "group", "company", "repair"),
                name="one_run_per_slot",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(
                    ("ended__isnull", True), ("started__isnull", False), models.Q(("entry_code", ""), _negated=True)
                ),
                fields=("entry_code", "group", "company"),
                name="one_run_per_lane",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.UniqueConstraint(
                condition=models.Q(
                    ("ended__isnull", True), ("started__isnull", False), models.Q(("lock", ""), _negated=True)
                ),
                fields=("lock",),
                name="one_run_per_lock",
            ),
        ),
        migrations.AddConstraint(
            model_name="run",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("ended__isnull", True), ("state", "waiting"), ("worker__isnull", True)),
                    models.Q(
                        ("ended__isnull", True),
                        ("started__isnull", False),
                        ("state", "running"),
                        ("worker__isnull", False),
                    ),
                    models.Q(
                        models.Q(("state__in", ["waiting", "running"]), _negated=True),
                        ("ended__isnull", False),
                        ("worker__isnull", True),
                    ),
                    _connector="OR",
                ),
                name="state_fits_its_times",
            ),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(
                condition=models.Q(("next_try__isnull", False)), fields=["next_try"], name="open_messages"
            ),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(fields=["state", "id"], name="messages_by_state"),
        ),
        migrations.AddConstraint(
            model_name="idempotencykey",
            constraint=models.UniqueConstraint(fields=("user_name", "key"), name="one_task_per_key"),
        ),
        migrations.AddConstraint(
            model_name="savedlist",
            constraint=models.UniqueConstraint(fields=("run", "is_failure_step", "position"), name="one_list_per_step"),
        ),
        migrations.AddConstraint(
            model_name="steplog",
            constraint=models.UniqueConstraint(
                fields=("run", "attempt", "is_failure_step", "position"), name="one_log_per_attempt"
            ),
        ),
    ]

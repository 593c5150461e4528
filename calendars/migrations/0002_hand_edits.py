import django.utils.timezone
from django.apps.registry import Apps
from django.db import migrations, models

import calendars.models.json_text

WAYS_IN = {"admin": "the web pages", "api": "the API"}


def note_edited_entries(apps: Apps, schema_editor: object) -> None:
    """An entry's history shows what was changed since a file last saved it, or else since it was added."""
    revisions, edits = (apps.get_model("calendars", name).objects for name in ("Revision", "HandEdit"))
    bases, latest = {}, {}
    for row in revisions.defer("document").order_by("entry_code", "number").iterator():
        if row.via not in WAYS_IN or row.entry_code not in bases:
            bases[row.entry_code] = row.pk
        latest[row.entry_code] = row
    for code, last in latest.items():
        if last.pk != bases[code]:
            by = f"{last.author} (via {WAYS_IN[last.via]})"
            before = revisions.get(pk=bases[code]).document
            edits.create(section="entries", code=code, before=before, by=by, at=last.created)


class Migration(migrations.Migration):
    dependencies = [
        ("calendars", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="HandEdit",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("section", models.CharField(max_length=20)),
                ("code", models.CharField(blank=True, max_length=64)),
                ("before", calendars.models.json_text.OrderedJSONField()),
                ("by", models.CharField(max_length=200)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "default_permissions": (),
                "constraints": [models.UniqueConstraint(fields=("section", "code"), name="one_hand_edit_per_item")],
            },
        ),
        migrations.RunPython(note_edited_entries, migrations.RunPython.noop),
    ]

"""Keeps why a list was not printed apart from its other warnings."""

from typing import Any

from django.db import migrations, models

OPENING = "It was not printed. "


def move_print_faults(apps: Any, editor: Any) -> None:
    lists = apps.get_model("execution", "SavedList").objects.filter(printed_on="")
    for pk, warnings in [row for row in lists.values_list("pk", "warnings").iterator() if row[1]]:
        if faults := [each.removeprefix(OPENING) for each in warnings if each.startswith(OPENING)]:
            others = [each for each in warnings if not each.startswith(OPENING)]
            lists.filter(pk=pk).update(print_fault=" ".join(faults), warnings=others)


class Migration(migrations.Migration):
    dependencies = [("execution", "0018_logins")]

    operations = [
        migrations.AddField("savedlist", "print_fault", models.TextField(blank=True, default="")),
        migrations.RunPython(move_print_faults),
    ]

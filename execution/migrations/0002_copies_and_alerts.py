from django.apps.registry import Apps
from django.db import migrations, models


def protect_every_source(apps: Apps, schema_editor: object) -> None:
    """Nothing says which sources a database has used so far. Production's next engine puts its own in this place."""
    if apps.get_model("execution", "Engine").objects.exists():
        apps.get_model("execution", "ProductionPlace").objects.create(address="*")


class Migration(migrations.Migration):
    dependencies = [
        ("execution", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="ProductionPlace",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("address", models.TextField(unique=True)),
                ("allowed", models.BooleanField(default=False, verbose_name="a test system may write to it")),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="switches",
            name="copy_noticed",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="switches",
            name="unrecorded_until",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="trouble",
            name="night_told",
            field=models.DateField(null=True),
        ),
        migrations.RunPython(protect_every_source, migrations.RunPython.noop),
    ]

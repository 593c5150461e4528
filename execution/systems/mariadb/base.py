"""Django's backend for MariaDB and MySQL on the driver PyMySQL, which installs without a compiler."""

from typing import Any

import pymysql

pymysql.install_as_MySQLdb()

from django.db.backends.mysql import base  # noqa: E402

# Nothing is cut or replaced to make it fit, and || joins texts as it does on other databases.
SQL_MODES = "STRICT_ALL_TABLES,ERROR_FOR_DIVISION_BY_ZERO,NO_ENGINE_SUBSTITUTION,PIPES_AS_CONCAT"


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        connection = super().get_new_connection(conn_params)
        with connection.cursor() as cursor:
            cursor.execute("SET sql_mode = CONCAT_WS(',', NULLIF(@@sql_mode, ''), %s)", [SQL_MODES])
        return connection

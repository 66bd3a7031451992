"""What all tables share, so that SQLite and MySQL behave alike."""

from typing import Any

from sqlalchemy import BigInteger, Integer, LargeBinary, MetaData, Table
from sqlalchemy.schema import SchemaItem

metadata = MetaData(
    naming_convention={"ix": "ix_%(table_name)s_%(column_0_N_name)s",
                       "uq": "uq_%(table_name)s_%(column_0_N_name)s"}
)  # fmt: skip

# SQLite numbers rows only in a column whose type is spelled INTEGER.
Serial = BigInteger().with_variant(Integer, "sqlite")
# A plain BLOB holds 64 KB in MySQL; with this length it is a MEDIUMBLOB.
Blob = LargeBinary(2**24 - 1)


def table(name: str, *items: SchemaItem, **options: Any) -> Table:
    """A table whose text compares byte for byte: MySQL's default ignores case and accents."""
    return Table(
        name, metadata, *items, mysql_charset="utf8mb4", mysql_collate="utf8mb4_0900_bin", **options
    )

"""Protocol buffers from a compact schema, in private pools so that they cannot clash with an installed TensorFlow's.

A field is `name:number:type`. A `*` repeats it, `{}` makes it a map from strings, and `|` puts it in the message's
one `oneof`. Protobuf is slow to import, so import this module where it is first needed.
"""

import re
from collections.abc import Collection, Mapping
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

_Field = descriptor_pb2.FieldDescriptorProto


def classes(messages: Mapping[str, str]) -> dict[str, Any]:
    """A class for each message. Their fields may refer to each other."""
    file = descriptor_pb2.FileDescriptorProto(name="tensorflow.proto", package="tensorflow", syntax="proto3")
    for name, fields in messages.items():
        define(file.message_type.add(name=name), fields)
    pool: Any = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return {
        name: message_factory.GetMessageClass(pool.FindMessageTypeByName(f"tensorflow.{name}")) for name in messages
    }


def define(descriptor: Any, fields: str, enums: Collection[str] = ()) -> None:
    """Adds fields to the descriptor of a message in the package `tensorflow`."""
    for name, number, mark, type in re.findall(r"(\w+):(\d+):(\*|\||\{\}|)(\w+)", fields):
        field = descriptor.field.add(name=name, number=int(number), label=_Field.LABEL_OPTIONAL)
        if mark == "{}":
            entry = descriptor.nested_type.add(name=f"{name.title().replace('_', '')}Entry")
            entry.options.map_entry = True
            define(entry, f"key:1:string value:2:{type}", enums)
            type = f"{descriptor.name}.{entry.name}"
        if mark == "|":
            field.oneof_index = 0
            if not descriptor.oneof_decl:
                descriptor.oneof_decl.add(name="value")
        elif mark:
            field.label = _Field.LABEL_REPEATED
        if type.islower():
            field.type = _Field.Type.Value(f"TYPE_{type.upper()}")
        else:
            field.type = _Field.TYPE_ENUM if type in enums else _Field.TYPE_MESSAGE
            field.type_name = ".google.protobuf.Any" if type == "Any" else f".tensorflow.{type}"

"""OTLP protobuf as the records of OTLP/JSON: one message, or the collector's with a length before each."""

import io
import json
import re
from collections.abc import Iterator
from typing import Any

from annotator.importers.files import limits
from annotator.importers.files.compression import decompressed
from annotator.importers.files.conversion import library
from annotator.importers.files.source import Source
from annotator.model.errors import DataError

_FIELD = rb"\n[\x80-\xff]{0,4}[\x00-\x7f]"
#: A batch, its resource, and an attribute with a key and a value; or a batch with a bare resource.
_MESSAGE = rb"%b(%b%b%b[\w.-]+\x12|\n\x00\x12|\x12[\x80-\xff]{0,4}[\x00-\x7f][\n\x12])" % ((_FIELD,) * 4)
_LENGTH = rb"[\x00-\x09][\x00-\xff]{3}"
_ZSTANDARD = rb"\x28\xb5\x2f\xfd"
_OPENING = re.compile(rb"(%b)?%b|%b%b" % (_LENGTH, _MESSAGE, _LENGTH, _ZSTANDARD))


def is_protobuf(source: Source) -> bool:
    if source.sample:
        return False
    with source.binary() as stream:
        return bool(_OPENING.match(stream.read(256)))


def _messages(source: Source) -> Iterator[bytes]:
    with source.binary() as stream:
        start = stream.read(4)
        if start.startswith(b"\n"):
            yield start + stream.read(limits.MAX_RECORD_CHARACTERS)
            return
        while start:
            length = int.from_bytes(start)
            data = stream.read(min(length, limits.MAX_RECORD_CHARACTERS))
            if len(start) < 4 or len(data) < length:
                source.warn("the last message is cut off, so it was left out")
                return
            # The collector compresses each message by itself.
            with decompressed(io.BytesIO(data), length) as content:
                yield content.read()
            start = stream.read(4)


def message_records(data: bytes) -> Iterator[Any]:
    """Nothing says whether a message holds spans, logs or metrics, but only one reading gives valid ids."""
    traces, logs, failure, as_json = (
        library(name, "OTLP protobuf", "live")
        for name in (
            *("opentelemetry.proto.trace.v1.trace_pb2", "opentelemetry.proto.logs.v1.logs_pb2"),
            *("google.protobuf.message", "google.protobuf.json_format"),
        )
    )
    kinds = (
        (traces.TracesData, "spans", "spans", "spans"),
        (logs.LogsData, "logs", "log_records", "logRecords"),
    )
    damaged = 0
    for kind, signal, field, listed in kinds:
        try:
            batches = getattr(kind.FromString(data), f"resource_{signal}")
        except failure.DecodeError:
            damaged += 1
            continue
        for batch in batches:
            resource = as_json.MessageToDict(batch.resource)
            for scope in getattr(batch, f"scope_{signal}"):
                for one in getattr(scope, field):
                    if len(one.trace_id) == 16:
                        inner = {f"scope{signal.title()}": [{listed: [as_json.MessageToDict(one)]}]}
                        yield {f"resource{signal.title()}": [{"resource": resource, **inner}]}
    if damaged == len(kinds):
        raise DataError("the OTLP protobuf is damaged or cut off")


def protobuf_records(source: Source) -> Iterator[Any]:
    for data in _messages(source):
        yield from [json.loads(data)] if data.startswith(b"{") else message_records(data)

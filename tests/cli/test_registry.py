"""Avro keys and values, by the schemas of a registry on loopback."""

import base64
import io
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest


class Registry(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.schemas, self.subjects, self.faults, self.login = [], {}, [], None

    def framed(self, subject, schema, value):
        """Its schema becomes the subject's latest."""
        if schema not in self.schemas:
            self.schemas.append(schema)
        number = self.subjects[subject] = self.schemas.index(schema)
        return b"\0" + number.to_bytes(4, "big") + encoded(schema, value)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        registry, parts = self.server, self.path.split("/")
        number = int(parts[3]) if parts[1] == "schemas" else registry.subjects.get(parts[2], 99)
        status, body = 404, {"error_code": 40403}
        if number < len(registry.schemas):
            status, body = 200, {"schema": json.dumps(registry.schemas[number])}
        if parts[1] == "schemas" and registry.faults:
            status = registry.faults.pop()
        if self.headers["Authorization"] != registry.login:
            status = 401
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def registry():
    with Registry() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def encoded(schema, value):
    out = io.BytesIO()
    fastavro.schemaless_writer(out, schema, value)
    return out.getvalue()


def record(name="row", /, **fields):
    """A tuple is a type, and then the field's other attributes."""
    typed = {key: one if isinstance(one, tuple) else (one, {}) for key, one in fields.items()}
    listed = [{"name": key, "type": kind, **more} for key, (kind, more) in typed.items()]
    return {"type": "record", "name": name, "fields": listed}


def joining(kafka, registry, on="k"):
    line = f"stream {kafka.topic('t')} a.csv --on {on} --right-as table --stop-at-end"
    return f"{line} --schema-registry {registry.url}/"


def test_old_values_are_resolved_as_fastavro_does(tenon, kafka, registry):
    colour = {"type": "enum", "name": "colour"}
    old = record(
        gone={"type": "array", "items": "string"},
        n="int",
        x="float",
        k="int",
        was=["null", "int", "string"],
        hue={**colour, "symbols": ["red", "teal"]},
        parts={"type": "map", "values": record("part", b="long", a="string")},
    )
    new = record(
        k="long",
        n="double",
        x=["null", "double"],
        now=(["string", "null", "long"], {"aliases": ["was"]}),
        hue={**colour, "symbols": ["other", "red"], "default": "other"},
        parts={"type": "map", "values": record("part", a="string", c=("int", {"default": -7}))},
        note=(["null", "string"], {"default": None}),
        more=(record("more", on="boolean", r="float"), {"default": {"on": True, "r": 1.5}}),
        list=({"type": "array", "items": "string"}, {"default": ["é", ""]}),
    )
    usual = {"gone": ["x"], "n": -3, "x": 0.5, "k": 1, "was": None, "parts": {}}
    rows = [usual | {"hue": "red"}, usual | {"hue": "teal", "parts": {"p": {"a": "A", "b": 2}}}]
    line = joining(kafka, registry)
    kafka.send("t", [("", registry.framed("t-value", old, row)) for row in rows])
    wanted = [fastavro.schemaless_reader(io.BytesIO(encoded(old, row)), old, new) for row in rows]
    kafka.send("t", [("", registry.framed("t-value", new, wanted[0] | {"now": 5}))])
    got = pa.ipc.open_stream(tenon(f"{line} --format arrow").stdout).read_all()
    got = got.select(list(wanted[0])).to_pylist(maps_as_pydicts="strict")
    assert got == [*wanted, wanted[0] | {"now": {"member0": None, "member1": 5}}]


def test_keys_faults_and_what_cannot_be_resolved(tenon, kafka, registry):
    millis, micros = (
        {"type": "long", "logicalType": f"timestamp-{u}s"} for u in ("milli", "micro")
    )
    values = [(record(n="string", t=micros), "x"), (record(n="int", t=millis), 1)]
    values += [(record(t=micros), None), (record(n="int", t=micros), 4)]
    framed = [registry.framed("t-value", schema, {"n": n, "t": 0}) for schema, n in values]
    key = registry.framed("t-key", record("key", id="long"), {"id": 2})
    line = joining(kafka, registry, "_key=k") + " --select n,v --dead-letters dead.parquet"
    kafka.send("t", [(key, value) for value in [b"\0\0\0\0\x63", *framed]])
    registry.faults = [503, 429]
    done = tenon(line)
    assert done.stdout == b"n,v\n4,y\n"
    assert b"Trying again" in done.stderr
    errors = pq.read_table("dead.parquet")["error"].to_pylist()
    for error, words in zip(errors, ["no id 99", "string", "[ms", "no field 'n'"], strict=True):
        assert words in error
    registry.faults = [500] * 99
    assert b"--patience has run out" in tenon(f"{line} --patience 1s", 1).stderr


def test_credentials(tenon, kafka, registry):
    line = joining(kafka, registry) + " --select v"
    kafka.send("t", [("", registry.framed("t-value", record(k="int"), {"k": 1}))])
    registry.login = "Basic " + base64.b64encode(b"me:hush").decode()
    assert b"--kafka-settings" in tenon(line, 1).stderr
    tenon.put("s.conf", "schema.registry.basic.auth.user.info=me:hush")
    assert tenon(f"{line} --kafka-settings s.conf").stdout == b"v\nx\n"
    assert b"hush" not in tenon(line.replace("http://", "http://me:hush@"), 2).stderr


def test_a_resumed_run_keeps_its_columns(tenon, kafka, registry):
    line = joining(kafka, registry) + " --checkpoint state -o out/"
    for schema in record(k="int"), record(added="int", k="int"):
        kafka.send("t", [("", registry.framed("t-value", schema, {"k": 1, "added": 9}))])
        tenon(line)
    rows = pq.read_table("out")
    assert (rows["v"].to_pylist(), "added" in rows.column_names) == (["x", "x"], False)


def test_without_a_registry_ids_are_told_of(tenon, kafka, registry):
    line = f"stream {kafka.topic('t')} a.csv --on k --stop-at-end --left-schema t.avsc --schema-ids"
    schemas = record(k="int", n="int"), record(n="int", k="int")
    tenon.put("t.avsc", json.dumps(schemas[0]))
    kafka.send("t", [("", registry.framed("", schemas[0], {"k": 1, "n": 2}))])
    assert tenon(line).stderr == b""
    key = registry.framed("", "int", 1)
    kafka.send("t", [(key, registry.framed("", schemas[1], {"k": 1, "n": 2}))])
    said = tenon(line).stderr
    assert b"a second schema id" in said
    assert b"keys that start with a schema id" in said

"""librdkafka's mock cluster, on loopback, with kcat as its client."""

import ctypes
import json
import subprocess
from ctypes import c_char_p, c_int, c_size_t, c_void_p


class Cluster:
    def __init__(self):
        self.library = ctypes.CDLL("librdkafka.so.1")
        conf = c_void_p(self.call("conf_new"))
        self.call("conf_set", conf, b"log_level", b"0", None, c_size_t(0))
        self.client = c_void_p(self.call("new", 0, conf, None, c_size_t(0)))
        self.cluster = c_void_p(self.call("mock_cluster_new", self.client, 1))
        self.brokers = self.call("mock_cluster_bootstraps", self.cluster, gives=c_char_p).decode()

    def call(self, name, *arguments, gives=c_void_p):
        function = getattr(self.library, f"rd_kafka_{name}")
        function.restype = gives
        return function(*arguments)

    def control(self, name, *arguments):
        assert self.call(f"mock_{name}", self.cluster, *arguments, gives=c_int) == 0

    def fail(self, request, error, times):
        """Both go by their numbers in Kafka's protocol."""
        errors = (c_int * times)(*[error] * times)
        self.call("mock_push_request_errors_array", self.cluster, request, c_size_t(times), errors)

    def close(self):
        self.call("mock_cluster_destroy", self.cluster)
        self.call("destroy", self.client)

    def topic(self, name, partitions=1):
        self.control("topic_create", name.encode(), partitions, 1)
        return f"kafka://{self.brokers}/{name}"

    def kcat(self, *arguments, **options):
        argv = ["kcat", "-q", "-b", self.brokers, *arguments]
        return subprocess.run(argv, check=True, capture_output=True, timeout=60, **options).stdout

    def send(self, topic, records, partition=0):
        """Each is a key and a value: bytes, something to write as JSON, or None for a tombstone."""

        def encoded(value):
            return value if isinstance(value, bytes) else json.dumps(value).encode()

        text = b"".join(
            (key if isinstance(key, bytes) else str(key).encode())
            + b"=>"
            + (b"" if value is None else encoded(value))
            + b";;;"
            for key, value in records
        )
        self.kcat("-P", "-Z", "-t", topic, "-p", str(partition), "-K=>", "-D;;;", input=text)

    def messages(self, topic):
        return list(map(json.loads, self.kcat("-C", "-e", "-J", "-t", topic).splitlines()))

    def receive(self, topic):
        return [(m["key"], m["payload"] and json.loads(m["payload"])) for m in self.messages(topic)]

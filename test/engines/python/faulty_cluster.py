"""Hosts a mock cluster with one topic, and prints its address. Its arguments are the topic and the path of librdkafka.
Each input line, API_KEY ERROR..., makes the next requests of that kind get those errors."""
import ctypes
import sys

kafka = ctypes.CDLL(sys.argv[2])
for maker in kafka.rd_kafka_new, kafka.rd_kafka_mock_cluster_new:
    maker.restype = ctypes.c_void_p
kafka.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p

topic = sys.argv[1].encode()
client = ctypes.c_void_p(kafka.rd_kafka_new(0, None, ctypes.create_string_buffer(256), ctypes.c_size_t(256)))
cluster = ctypes.c_void_p(kafka.rd_kafka_mock_cluster_new(client, 1))
kafka.rd_kafka_mock_topic_create(cluster, topic, 4, 1)
print(kafka.rd_kafka_mock_cluster_bootstraps(cluster).decode(), flush=True)
for line in sys.stdin:
    key, *errors = map(int, line.split())
    codes = (ctypes.c_int * len(errors))(*errors)
    kafka.rd_kafka_mock_push_request_errors_array(cluster, key, ctypes.c_size_t(len(errors)), codes)
    print("done", flush=True)

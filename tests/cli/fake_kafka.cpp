// Preloaded, it makes librdkafka show what its mock cluster cannot.
#include <dlfcn.h>
#include <librdkafka/rdkafka.h>
#include <unistd.h>

#include <string_view>

#define REAL(name) reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name))

/// A topic has one partition for as long as there is a file "one-partition".
rd_kafka_resp_err_t rd_kafka_metadata(rd_kafka_t* rk, int all_topics, rd_kafka_topic_t* only_rkt,
                                      const struct rd_kafka_metadata** metadatap, int timeout_ms) {
  const auto code = REAL(rd_kafka_metadata)(rk, all_topics, only_rkt, metadatap, timeout_ms);
  if (!code && (*metadatap)->topic_cnt == 1 && access("one-partition", F_OK) == 0)
    (*metadatap)->topics->partition_cnt = 1;
  return code;
}

/// A transaction's marker takes an offset, and is never delivered.
rd_kafka_message_t* rd_kafka_consume(rd_kafka_topic_t* rkt, int32_t partition, int timeout_ms) {
  for (;;) {
    rd_kafka_message_t* const message = REAL(rd_kafka_consume)(rkt, partition, timeout_ms);
    if (!message || std::string_view(static_cast<const char*>(message->payload), message->len) !=
                        "commit marker")
      return message;
    REAL(rd_kafka_message_destroy)(message);
  }
}

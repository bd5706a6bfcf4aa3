// Sends one batch with Pulsar's Java client: Keyed.java URL TOPIC KEY[=VALUE]...

import org.apache.pulsar.client.api.PulsarClient;

void main(String[] arguments) throws Exception {
    try (var client = PulsarClient.builder().serviceUrl(arguments[0]).build();
            var producer = client.newProducer().topic(arguments[1])
                    .batchingMaxPublishDelay(1, TimeUnit.MINUTES).create()) {
        for (var message : List.of(arguments).subList(2, arguments.length)) {
            var parts = message.split("=", -1);
            var value = parts.length > 1 ? parts[1].getBytes() : null;
            producer.newMessage().key(parts[0]).value(value).sendAsync();
        }
        producer.flush();
    }
}

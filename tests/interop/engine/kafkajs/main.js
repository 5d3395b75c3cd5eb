// Prints the offsets of the first COUNT records of a topic: node main.js BROKER TOPIC COUNT
/* eslint-env node */
const { Kafka, logLevel } = require("kafkajs");

async function main([broker, topic, count]) {
  const consumer = new Kafka({ brokers: [broker], logLevel: logLevel.NOTHING }).consumer({ groupId: topic });
  await consumer.connect();
  await consumer.subscribe({ topic, fromBeginning: true });
  const offsets = [];
  await consumer.run({
    eachMessage: async ({ message }) => {
      if (offsets.push(message.offset) === Number(count)) {
        process.stdout.write(offsets.join("\n") + "\n", () => process.exit(0));
      }
    },
  });
}

main(process.argv.slice(2));

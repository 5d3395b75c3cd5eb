// Prints the offsets of the first COUNT records of a topic's partition 0: kafka-go BROKER TOPIC COUNT
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strconv"

	"github.com/segmentio/kafka-go"
)

func main() {
	count, err := strconv.Atoi(os.Args[3])
	if err != nil {
		log.Fatal(err)
	}
	reader := kafka.NewReader(kafka.ReaderConfig{Brokers: []string{os.Args[1]}, Topic: os.Args[2], MaxBytes: 10 << 20})
	for ; count > 0; count-- {
		message, err := reader.FetchMessage(context.Background())
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(message.Offset)
	}
}

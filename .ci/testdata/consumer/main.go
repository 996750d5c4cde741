// Command consumer stands for another service: it prints a model's decision about one request.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/turnout-router/turnout/router"
)

func main() {
	r, err := router.Load(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	decision, err := r.Route(context.Background(), os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(decision.Status, decision.Intent)
}

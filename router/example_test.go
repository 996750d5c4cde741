package router_test

import (
	"context"
	_ "embed"
	"fmt"
	"log"

	"github.com/turnout-router/turnout/router"
)

func ExampleLoad() {
	r, err := router.Load("testdata/v1/ngram.turnout")
	if err != nil {
		log.Fatal(err)
	}
	d, err := r.Route(context.Background(), "I forgot my password")
	if err != nil {
		log.Fatal(err)
	}
	if d.Status == router.Routed {
		fmt.Println("handle", d.Intent)
	} else {
		fmt.Println("ask a person; perhaps", d.Guess)
	}
	// Output: handle account_access
}

//go:embed testdata/v1/ngram.turnout
var modelFile []byte

func ExampleLoadBytes() {
	r, err := router.LoadBytes(modelFile)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(r.Intents())
	// Output: [account_access store_hours track_order]
}

func ExampleRouter_RouteAll() {
	r, err := router.LoadBytes(modelFile)
	if err != nil {
		log.Fatal(err)
	}
	decisions, err := r.RouteAll(context.Background(), []string{"where is my parcel", "?!", ""})
	if err != nil {
		log.Fatal(err)
	}
	for _, d := range decisions {
		fmt.Println(d.Status, d.Intents)
	}
	// Output:
	// routed [track_order]
	// out_of_scope []
	// invalid []
}

package cluster_test

import (
	"context"
	"fmt"
	"log"

	"go.temporal.io/sdk/client"

	"github.com/varfit/varfit/backtest"
	"github.com/varfit/varfit/cluster"
	"github.com/varfit/varfit/panel/file"
)

// This example needs a server, and workers that call Cluster.Work with the same store.
func ExampleCluster_Backtest() {
	ctx := context.Background()
	data, _, err := file.Read(ctx, []string{"macro.csv"}, file.Options{})
	if err != nil {
		log.Fatal(err)
	}
	var c cluster.Cluster
	if c.Client, err = client.Dial(client.Options{HostPort: "127.0.0.1:7233"}); err != nil {
		log.Fatal(err)
	}
	if c.Store, err = cluster.OpenStore(ctx, "/mnt/team/varfit"); err != nil {
		log.Fatal(err)
	}
	result, err := backtest.Run(ctx, data, backtest.Options{Refit: 1, Remote: c.Backtest})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Verdict())
}

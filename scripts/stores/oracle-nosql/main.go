// Command oracle-nosql serves the fake of Oracle NoSQL's proxy on a port of 127.0.0.1.
package main

import (
	"log"
	"net/http"
	"os"

	"github.com/deltapipe/deltapipe/internal/testkit/oracleproxy"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: oracle-nosql PORT")
	}
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[1], oracleproxy.New()))
}

// Command tabstep-proxy is the authorising proxy as an ordinary server.
package main

import "github.com/tabstep/tabstep/server/proxy/native"

func main() { native.Main() }

// Command native is cmd/tabstep-proxy under the path that deployments of earlier releases build.
package main

import "github.com/tabstep/tabstep/server/proxy/native"

func main() { native.Main() }

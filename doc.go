// Package tabstep has no code. Its tests hold the packages below it to their layout,
// which docs/architecture.md describes.
package tabstep

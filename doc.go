// Package tabstep has no code. Its tests hold the packages below it to their layout,
// which docs/internals/architecture.md describes.
package tabstep

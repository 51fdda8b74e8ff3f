// Package boundary keeps a repository's content from running a program, reading or writing outside its
// checkout, or taking time and memory without end. docs/security.md states the promise.
//
// Nothing else in the render half starts a process: Helm, git and Kustomize all run from here, with
// one environment and within limits.
package boundary

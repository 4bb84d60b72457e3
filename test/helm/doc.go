// Package helm installs the chart into a real API server, and runs the pods that come
// of it with the real programs. Its tests need the build tag "helm": see `make helm`.
package helm

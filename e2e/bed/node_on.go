//go:build node

package bed

// OnNode says that pods run on a real node. The build tag "node" sets it.
const OnNode = true

// slowness stretches every wait, since one sync may start several containers in a row.
const slowness = 2

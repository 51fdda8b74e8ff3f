//go:build !node

package bed

// OnNode says that pods run on a real node. The build tag "node" sets it.
const OnNode = false

const slowness = 1

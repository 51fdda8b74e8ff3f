// Package simulation holds only tests. They play one seeded history in two model clusters, a plain
// one and one with standdown, and judge the second by the first and by what git asks for.
//
// Read the files in this order:
//
//   - simulation: the test, and how a failure is cut down and printed.
//   - stories: histories that are always played.
//   - history, moves: what a seed stands for, and what people can do.
//   - run, world: the two clusters side by side, and the clock.
//   - fields, apiserver: objects, field ownership and admission.
//   - tools, deployments, rollouts, replicasets, autoscaler: the programs that act in a cluster.
//   - objects, product: the model as Kubernetes objects, and every call into standdown.
//   - ledger, oracle_floor, oracle_end, oracle_writes: the judges. They never ask standdown anything.
//
// Where an oracle allows less than git asks for, or more, a comment there says which rule or which
// ambiguity is the reason. A failure is never mended by an allowance that has neither.
//
// SIMULATION_SEEDS=5000 plays more seeds, and SIMULATION_SEED=17 plays one.
//
// Some histories still fail: 18 of the 2,000 seeds from 200000 on. Most are of these kinds:
//
//   - The deploy tool never sends git's count, as under ApplyOutOfSyncOnly, so an older one is restored.
//   - A sync creates the Deployment anew under RespectIgnoreDifferences, with the 0 that it read, which is taken for git's.
//   - Argo Rollouts or a sync writes the count while standdown is away.
//   - An autoscaler needs a moment to make up for pods that a person removes.
//   - An oracle expects a drain to be blocked by pods that are not available yet.
//
// Services, traffic routers, blue-green previews, quotas and caches that lag are not modelled.
package simulation

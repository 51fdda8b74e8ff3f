// Package core decides what to do with a pair. It is pure: no client, no context, no clock.
//
// It has two concerns. For every pair in scope, the old pods serve until the new ones do: a removed
// Rollout's ReplicaSets are handed over to the Deployment, and a side that a manifest empties is kept.
// Neither changes the count of a Deployment or a Rollout. For a managed pair, the Deployment is at 0
// while its Rollouts serve for it, and only then: the rules drain it, and step restores it.
//
// The files, by what they decide:
//
//   - A pass: snapshot and policy go into decide, and conditions says what is stored afterwards.
//   - The drain: rules, with size, wayin, hold and memory.
//   - The way back: step is the table, and standby its record. cause, restorecount and veto say whether, and to
//     what count. asked, argozero, byhand, oldzero, zeroowner and track bring the record up to date.
//   - A write to a Deployment: admit, with write and note.
//   - Pods: handover and keep judge a request, pods plans a pass, and paired is their record.
//
// These invariants hold for counts:
//
//  1. Only what a drain did is undone. A manifest's own 0 is never raised.
//  2. The count that git wants has one home, Standby.Asked, and only a deploy tool writes it.
//     Where that is lost, the count of the last restore stands in for it.
//  3. A restore gives git's count if that is current, and otherwise at least what was serving.
//  4. A count that git has raised is a request. It is given back unless the Rollouts cover it.
//  5. Rollouts that anything but a manifest has set to 0 still cover.
//  6. A person's scale stands for a while, and their 0 for good.
//  7. In doubt the capacity is kept, the count is shown to git, and a Warning says so.
//  8. A record is stale if nobody was there to see the Rollouts go.
//  9. No write is made to fail: a count that a policy refuses is neither written nor held back.
package core

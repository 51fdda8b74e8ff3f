# Shows standdown in Argo CD's UI. Either key works without the other.
# If argocd-cm has one of them already, merge this into yours: a patch replaces the whole value.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  # To run these, a user needs action/apps/Deployment/standdown-hold and standdown-unhold in Argo CD's RBAC.
  resource.customizations.actions.apps_Deployment: |
    mergeBuiltinActions: true
    discovery.lua: |
      local held = (obj.metadata.annotations or {})["standdown/hold"] ~= nil
      local ours = held
      for _, condition in ipairs((obj.status or {}).conditions or {}) do
        ours = ours or condition.type == "Drained" or condition.type == "PodsKept"
      end
      if not ours then
        return {}
      end
      return {
        ["standdown-hold"] = {disabled = held, displayName = "Hold (standdown)"},
        ["standdown-unhold"] = {disabled = not held, displayName = "Unhold (standdown)"},
      }
    definitions:
      - name: standdown-hold
        action.lua: |
          local annotations = obj.metadata.annotations or {}
          -- A move keeps its direction and size in the hold, so a value that is there stays.
          annotations["standdown/hold"] = annotations["standdown/hold"] or "true"
          obj.metadata.annotations = annotations
          return obj
      - name: standdown-unhold
        action.lua: |
          local annotations = obj.metadata.annotations or {}
          annotations["standdown/hold"] = nil
          -- Argo CD would encode an empty table as a list.
          if next(annotations) == nil then
            obj.metadata.annotations = nil
          end
          return obj

  # Argo CD has no way to add only a message: a script takes the place of its check for every Deployment.
  # So this one reaches the same verdicts, and standdown's conditions have no say in them.
  resource.customizations.health.apps_Deployment: |
    local spec = obj.spec or {}
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = conditions[condition.type] or condition
    end

    -- Argo CD delays a hook's deletion until it has read the hook's health.
    local function beingDeleted()
      for _, finalizer in ipairs(obj.metadata.finalizers or {}) do
        if finalizer == "argocd.argoproj.io/hook-finalizer" then
          return false
        end
      end
      return obj.metadata.deletionTimestamp ~= nil
    end

    local function verdict()
      local wanted = spec.replicas or 0
      local present = status.replicas or 0
      local updated = status.updatedReplicas or 0
      local available = status.availableReplicas or 0
      if beingDeleted() then
        return "Progressing", "Pending deletion"
      elseif spec.paused then
        return "Suspended", "The Deployment is paused"
      elseif (obj.metadata.generation or 0) > (status.observedGeneration or 0) then
        return "Progressing", "Kubernetes has not yet seen the latest change"
      elseif (conditions.Progressing or {}).reason == "ProgressDeadlineExceeded" then
        return "Degraded", "The Deployment has passed its progress deadline"
      elseif updated < wanted then
        return "Progressing", "Updated pods: " .. updated .. " of " .. wanted
      elseif present > updated then
        return "Progressing", "Old pods still to stop: " .. (present - updated)
      elseif available < updated then
        return "Progressing", "Available pods: " .. available .. " of " .. updated
      end
      return "Healthy"
    end

    local function messageIfTrue(kind)
      local condition = conditions[kind] or {}
      return condition.status == "True" and condition.message or nil
    end

    local note = messageIfTrue("PodsKept") or messageIfTrue("DrainBlocked")
    -- The condition stays behind if standdown is removed, and the Deployment is then scaled up.
    if note == nil and spec.replicas == 0 then
      note = messageIfTrue("Drained")
    end

    local code, message = verdict()
    if message and note then
      message = message .. ". " .. note
    end
    return {status = code, message = message or note}

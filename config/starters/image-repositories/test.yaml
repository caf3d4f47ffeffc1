apiVersion: vapmirror.io/v1alpha1
kind: RuleTest
metadata:
  name: image-repositories
spec:
  policies: [rule.yaml]
  state: [test-state.yaml]
  inventory:
    entries:
      registry.example.com/shop/*: {teams: [shop]}
      registry.example.com/shop/ledger: {teams: [payments]}
      registry.example.com/tools/*: {teams: ["*"]}
      nginx: {teams: ["*"]}
    keep: [registry.example.com/tools/*]
  cases:
  - name: the team's own repository, and a shared one under its long name
    object: &own
      <<: &pod {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: storefront}}
      spec: {containers: &containers [{name: app, image: "registry.example.com/shop/web:1.0"}, {name: proxy, image: "docker.io/library/nginx:1.29"}]}
    expect: {verdict: admit}
  - name: another team's repository below the team's own path
    object: {<<: *pod, spec: {containers: [{name: app, image: "registry.example.com/shop/ledger:1.0"}]}}
    expect: {verdict: reject, message: not approved for this workload by the entry "registry.example.com/shop/ledger"}
  - name: a path that only starts like the team's
    object: {<<: *pod, spec: {containers: [{name: app, image: "registry.example.com/shopping/web:1.0"}]}}
    expect: {verdict: reject, message: is not in the inventory}
  - name: an init container
    object: {<<: *pod, spec: {containers: *containers, initContainers: [{name: init, image: busybox}]}}
    expect: {verdict: reject, message: '"busybox" is not in the inventory'}
  - name: an image volume
    object: {<<: *pod, spec: {containers: *containers, volumes: [{name: data, image: {reference: busybox}}]}}
    expect: {verdict: reject, message: '"busybox" is not in the inventory'}
  - name: a sidecar that an annotation chooses
    object: {<<: *own, metadata: {name: web, namespace: storefront, annotations: {sidecar.istio.io/proxyImage: "elsewhere.example.com/proxy:1"}}}
    expect: {verdict: reject, message: '"elsewhere.example.com/proxy:1" is not in the inventory'}
  - name: another team's repository under the registry's port
    object: {<<: *pod, spec: {containers: [{name: app, image: "registry.example.com:443/shop/ledger:1.0"}]}}
    expect: {verdict: reject, message: not approved for this workload by the entry "registry.example.com/shop/ledger"}
  - name: a namespace with no team
    object: {<<: *own, metadata: {name: web, namespace: unlabelled}}
    expect: {verdict: reject, message: the namespace unlabelled has no label example.com/team}
  - name: a freeze
    object: *own
    inventory: {state: Expired}
    expect: {verdict: reject, message: is unconfirmed}
  - name: a debugging image in a freeze
    object: {<<: *pod, spec: {containers: [{name: app, image: "registry.example.com/tools/debug:1"}]}}
    inventory: {state: Narrowed}
    expect: {verdict: admit}
  - name: replacing a lost Pod in a freeze
    object: *own
    user: system:serviceaccount:kube-system:replicaset-controller
    inventory: {state: Narrowed}
    expect: {verdict: admit}

apiVersion: vapmirror.io/v1alpha1
kind: RuleTest
metadata:
  name: addresses
spec:
  policies: [rule.yaml]
  state: [test-state.yaml]
  inventories:
    service-addresses:
      entries: {192.0.2.0/28: {teams: [shop]}, 192.0.2.16/28: {teams: [payments]}}
    peer-networks:
      entries: {10.20.0.0/16: {teams: [shop]}, 10.30.0.0/16: {teams: [payments]}, "2001:db8::/48": {teams: ["*"]}}
  cases:
  - name: the team's own addresses
    object: &own
      <<: &service {apiVersion: v1, kind: Service, metadata: {name: web, namespace: storefront}}
      spec: {type: LoadBalancer, ports: &ports [{port: 80}], loadBalancerIP: 192.0.2.1, externalIPs: [192.0.2.2]}
    expect: {verdict: admit}
  - name: another team's address in externalIPs
    object: {<<: *service, spec: {ports: *ports, externalIPs: [192.0.2.2, 192.0.2.17]}}
    expect: {verdict: reject, message: '"192.0.2.17" is in the inventory service-addresses, but is not approved'}
  - name: an unassigned loadBalancerIP
    object: {<<: *service, spec: {type: LoadBalancer, ports: *ports, loadBalancerIP: 198.51.100.1}}
    expect: {verdict: reject, message: '"198.51.100.1" is not in the inventory'}
  - name: another team's address in an annotation
    object: {<<: *own, metadata: {name: web, namespace: storefront, annotations: {metallb.io/loadBalancerIPs: "192.0.2.3, 192.0.2.17"}}}
    expect: {verdict: reject, message: '"192.0.2.17"'}
  - name: an address that isn't the team's in Azure's additional addresses
    object: {<<: *own, metadata: {name: web, namespace: storefront, annotations: {service.beta.kubernetes.io/azure-additional-public-ips: 192.0.2.17}}}
    expect: {verdict: reject, message: '"192.0.2.17" is in the inventory'}
  - name: an address that isn't the team's in an Azure private link
    object: {<<: *own, metadata: {name: web, namespace: storefront, annotations: {service.beta.kubernetes.io/azure-pls-ip-configuration-ip-address: 192.0.2.3 192.0.2.17}}}
    expect: {verdict: reject, message: '"192.0.2.17" is in the inventory'}
  - name: an address that isn't the team's in an AWS load balancer's addresses
    object: {<<: *own, metadata: {name: web, namespace: storefront, annotations: {service.beta.kubernetes.io/aws-load-balancer-private-ipv4-addresses: 192.0.2.17}}}
    expect: {verdict: reject, message: '"192.0.2.17" is in the inventory'}
  - name: an address that isn't the team's in an AWS load balancer's IPv6 addresses
    object: {<<: *own, metadata: {name: web, namespace: storefront, annotations: {service.beta.kubernetes.io/aws-load-balancer-ipv6-addresses: "2001:db8::17"}}}
    expect: {verdict: reject, message: '"2001:db8::17" is not in the inventory'}
  - name: an address that isn't the team's in Calico's list
    object: {<<: *own, metadata: {name: web, namespace: storefront, annotations: {projectcalico.org/loadBalancerIPs: '["192.0.2.3", "192.0.2.17"]'}}}
    expect: {verdict: reject, message: '"192.0.2.17" is in the inventory'}
  - name: a namespace with no team
    object: {<<: *own, metadata: {name: web, namespace: unlabelled}}
    expect: {verdict: reject, message: the namespace unlabelled has no label example.com/team}
  - name: peers that are open to the team
    object: &peers
      <<: &policy {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: web, namespace: storefront}}
      spec:
        ingress: [{from: [{podSelector: {}}, {ipBlock: {cidr: "2001:db8:0:1::/64"}}]}]
        egress: [{to: [{ipBlock: {cidr: 10.20.0.0/16, except: [10.20.9.0/24]}}]}]
    expect: {verdict: admit}
  - name: a policy that denies everything
    object: {<<: *policy, spec: {policyTypes: [Ingress, Egress]}}
    expect: {verdict: admit}
  - name: another team's network
    object: {<<: *policy, spec: {egress: [{to: [{ipBlock: {cidr: 10.20.1.0/24}}, {ipBlock: {cidr: 10.30.1.0/24}}]}]}}
    expect: {verdict: reject, message: '"10.30.1.0/24" is in the inventory peer-networks, but is not approved'}
  - name: a wider block, whatever it excepts
    object: {<<: *policy, spec: {ingress: [{from: [{ipBlock: {cidr: 10.0.0.0/8, except: [10.30.0.0/16]}}]}]}}
    expect: {verdict: reject, message: '"10.0.0.0/8" is not in the inventory'}
  - name: a rule with no peers
    object: {<<: *policy, spec: {egress: [{ports: [{port: 443}]}]}}
    expect: {verdict: reject, message: opens every address}
  - name: a Service while its list is frozen
    object: *own
    inventories: {service-addresses: {state: Expired}}
    expect: {verdict: reject, message: service-addresses is unconfirmed}
  - name: a NetworkPolicy while its list is frozen
    object: *peers
    inventories: {peer-networks: {state: Expired}}
    expect: {verdict: reject, message: peer-networks is unconfirmed}
  - name: a Service while the other list is frozen
    object: *own
    inventories: {peer-networks: {state: Expired}}
    expect: {verdict: admit}
  - name: a Service with no address of its choosing, while both are frozen
    object: {<<: *service, spec: {ports: *ports}}
    inventory: {state: Narrowed}
    expect: {verdict: admit}

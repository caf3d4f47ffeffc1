apiVersion: vapmirror.io/v1alpha1
kind: RuleTest
metadata:
  name: hosts
spec:
  policies: [rule.yaml]
  state: [test-state.yaml]
  inventory:
    entries:
      "*.shop.example.com": {teams: [shop]}
      pay.shop.example.com: {teams: [payments]}
      www.help.shop.example.com: {teams: [support]}
  cases:
  - name: the team's own hosts
    object: &own
      <<: &ingress {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: &web {name: web, namespace: storefront}}
      spec: {rules: &rules [{host: www.shop.example.com}, {host: "*.eu.shop.example.com"}], tls: [{hosts: [www.shop.example.com]}]}
    expect: {verdict: admit}
  - name: adding another team's host
    oldObject: *own
    object: {<<: *ingress, spec: {rules: [{host: www.shop.example.com}, {host: pay.shop.example.com}]}}
    expect: {verdict: reject, message: '"pay.shop.example.com" is in the inventory hosts, but is not approved'}
  - name: a wider wildcard
    object: {<<: *ingress, spec: {rules: [{host: "*.example.com"}]}}
    expect: {verdict: reject, message: '"*.example.com" is not in the inventory'}
  - name: a certificate for another team's host
    object: {<<: *ingress, spec: {rules: *rules, tls: [{hosts: [www.shop.example.com, pay.shop.example.com]}]}}
    expect: {verdict: reject, message: '"pay.shop.example.com"'}
  - name: another team's host as an alias
    object:
      <<: *own
      metadata: {name: web, namespace: storefront, annotations: {nginx.ingress.kubernetes.io/server-alias: "m.shop.example.com, pay.shop.example.com"}}
    expect: {verdict: reject, message: '"pay.shop.example.com"'}
  - name: another team's host in external-dns.kubernetes.io/hostname
    object: {<<: *own, metadata: {<<: *web, annotations: {external-dns.kubernetes.io/hostname: pay.shop.example.com}}}
    expect: &taken {verdict: reject, message: '"pay.shop.example.com" is in the inventory hosts, but is not approved'}
  - name: another team's host in external-dns.alpha.kubernetes.io/hostname
    object: {<<: *own, metadata: {<<: *web, annotations: {external-dns.alpha.kubernetes.io/hostname: pay.shop.example.com}}}
    expect: *taken
  - name: another team's host in external-dns.kubernetes.io/internal-hostname
    object: {<<: *own, metadata: {<<: *web, annotations: {external-dns.kubernetes.io/internal-hostname: pay.shop.example.com}}}
    expect: *taken
  - name: another team's host in external-dns.alpha.kubernetes.io/internal-hostname
    object: {<<: *own, metadata: {<<: *web, annotations: {external-dns.alpha.kubernetes.io/internal-hostname: pay.shop.example.com}}}
    expect: *taken
  - name: another team's host in external-dns.kubernetes.io/cloudflare-custom-hostname
    object: {<<: *own, metadata: {<<: *web, annotations: {external-dns.kubernetes.io/cloudflare-custom-hostname: pay.shop.example.com}}}
    expect: *taken
  - name: another team's host in external-dns.alpha.kubernetes.io/cloudflare-custom-hostname
    object: {<<: *own, metadata: {<<: *web, annotations: {external-dns.alpha.kubernetes.io/cloudflare-custom-hostname: pay.shop.example.com}}}
    expect: *taken
  - name: another team's host in dns.alpha.kubernetes.io/external
    object: {<<: *own, metadata: {<<: *web, annotations: {dns.alpha.kubernetes.io/external: pay.shop.example.com}}}
    expect: *taken
  - name: another team's host in dns.alpha.kubernetes.io/internal
    object: {<<: *own, metadata: {<<: *web, annotations: {dns.alpha.kubernetes.io/internal: pay.shop.example.com}}}
    expect: *taken
  - name: another team's host in haproxy-ingress.github.io/server-alias
    object: {<<: *own, metadata: {<<: *web, annotations: {haproxy-ingress.github.io/server-alias: pay.shop.example.com}}}
    expect: *taken
  - name: another team's host in ingress.kubernetes.io/server-alias
    object: {<<: *own, metadata: {<<: *web, annotations: {ingress.kubernetes.io/server-alias: pay.shop.example.com}}}
    expect: *taken
  - name: another team's host in haproxy-ingress.github.io/redirect-from
    object: {<<: *own, metadata: {<<: *web, annotations: {haproxy-ingress.github.io/redirect-from: pay.shop.example.com}}}
    expect: *taken
  - name: another team's host in ingress.kubernetes.io/redirect-from
    object: {<<: *own, metadata: {<<: *web, annotations: {ingress.kubernetes.io/redirect-from: pay.shop.example.com}}}
    expect: *taken
  - name: another team's host in konghq.com/host-aliases
    object: {<<: *own, metadata: {<<: *web, annotations: {konghq.com/host-aliases: pay.shop.example.com}}}
    expect: *taken
  - name: another team's host in konghq.com/snis
    object: {<<: *own, metadata: {<<: *web, annotations: {konghq.com/snis: pay.shop.example.com}}}
    expect: *taken
  - name: another team's host in cert-manager.io/common-name
    object: {<<: *own, metadata: {<<: *web, annotations: {cert-manager.io/common-name: pay.shop.example.com}}}
    expect: *taken
  - name: another team's host in cert-manager.io/alt-names
    object: {<<: *own, metadata: {<<: *web, annotations: {cert-manager.io/alt-names: pay.shop.example.com}}}
    expect: *taken
  - name: a redirect from another team's host without www
    object:
      <<: *ingress
      metadata: &redirects {<<: *web, annotations: {nginx.ingress.kubernetes.io/from-to-www-redirect: "T"}}
      spec: {rules: [{host: www.pay.shop.example.com}]}
    expect: *taken
  - name: a redirect from another team's host with www
    object: {<<: *ingress, metadata: *redirects, spec: {rules: [{host: help.shop.example.com}]}}
    expect: {verdict: reject, message: '"www.help.shop.example.com"'}
  - name: a redirect from the team's own host
    object: {<<: *ingress, metadata: *redirects, spec: {rules: [{host: www.eu.shop.example.com}]}}
    expect: {verdict: admit}
  - name: a redirect that is turned off
    object: {<<: *own, metadata: {<<: *web, annotations: {nginx.ingress.kubernetes.io/from-to-www-redirect: "false"}}}
    expect: {verdict: admit}
  - name: an alias by a regular expression
    object: {<<: *own, metadata: {<<: *web, annotations: {haproxy-ingress.github.io/server-alias-regex: www.shop.example.com}}}
    expect: &unreadable {verdict: reject, message: can't be read as a host}
  - name: a load balancer's condition on the host
    object:
      <<: *own
      metadata: {<<: *web, annotations: {alb.ingress.kubernetes.io/conditions.web: '[{"field": "host-header", "hostHeaderConfig": {"values": ["*"]}}]'}}
    expect: *unreadable
  - name: a load balancer's condition on the method
    object:
      <<: *own
      metadata: {<<: *web, annotations: {alb.ingress.kubernetes.io/conditions.web: '[{"field": "http-request-method", "httpRequestMethodConfig": {"values": ["GET"]}}]'}}
    expect: {verdict: admit}
  - name: a Service with no host
    object: &service {apiVersion: v1, kind: Service, metadata: *web, spec: {ports: [{port: 80}]}}
    expect: {verdict: admit}
  - name: a Service with another team's host
    object: {<<: *service, metadata: &named {<<: *web, annotations: {external-dns.kubernetes.io/hostname: pay.shop.example.com}}}
    expect: *taken
  - name: a TCP route with no host
    object: &tcp {apiVersion: gateway.networking.k8s.io/v1, kind: TCPRoute, metadata: *web, spec: {parentRefs: [{name: shared}]}}
    expect: {verdict: admit}
  - name: a TCP route with another team's host
    object: {<<: *tcp, metadata: *named}
    expect: *taken
  - name: a record for another team's host
    object: {apiVersion: externaldns.k8s.io/v1alpha1, kind: DNSEndpoint, metadata: *web, spec: {endpoints: [{dnsName: pay.shop.example.com}]}}
    expect: *taken
  - name: a rule with no host
    object: {<<: *ingress, spec: {rules: [{host: www.shop.example.com}, {}]}}
    expect: {verdict: reject, message: needs a host}
  - name: a default backend
    object: {<<: *ingress, spec: {rules: *rules, defaultBackend: &backend {service: {name: web, port: {number: 80}}}}}
    expect: {verdict: reject, message: a defaultBackend}
  - name: a certificate with no hosts
    object: {<<: *ingress, spec: {rules: *rules, tls: [{secretName: web}]}}
    expect: {verdict: reject, message: needs hosts}
  - name: a route for the team's own host
    object:
      <<: &route {apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: web, namespace: storefront}}
      spec: {parentRefs: &shared [{name: shared}], hostnames: [www.shop.example.com], rules: [{backendRefs: [{name: web, port: 80}]}]}
    expect: {verdict: admit}
  - name: a route for another team's host
    object: {<<: *route, spec: {parentRefs: *shared, hostnames: [pay.shop.example.com]}}
    expect: {verdict: reject, message: not approved}
  - name: a route with no hostnames
    object: {<<: *route, spec: {parentRefs: *shared}}
    expect: {verdict: reject, message: a route needs hostnames}
  - name: a mesh's route
    object: {<<: *route, spec: {parentRefs: [{group: "", kind: Service, name: web}]}}
    expect: {verdict: admit}
  - name: a listener for another team's host
    object:
      <<: &gateway {apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: web, namespace: storefront}}
      spec: {gatewayClassName: public, listeners: [{name: web, protocol: HTTP, port: 80, hostname: pay.shop.example.com}]}
    expect: {verdict: reject, message: not approved}
  - name: a ListenerSet for another team's host
    object: &set
      apiVersion: gateway.networking.k8s.io/v1
      kind: ListenerSet
      metadata: *web
      spec: {parentRef: {name: shared}, listeners: [{name: web, protocol: HTTP, port: 80, hostname: pay.shop.example.com}]}
    expect: *taken
  - name: an XListenerSet for another team's host
    object: {<<: *set, apiVersion: gateway.networking.x-k8s.io/v1alpha1, kind: XListenerSet}
    expect: *taken
  - name: a listener with no hostname
    object: {<<: *gateway, spec: {gatewayClassName: public, listeners: [{name: web, protocol: HTTP, port: 80}]}}
    expect: {verdict: reject, message: needs a hostname}
  - name: a namespace with no team
    object: {<<: *own, metadata: {name: web, namespace: unlabelled}}
    expect: {verdict: reject, message: the namespace unlabelled has no label example.com/team}
  - name: a new Ingress in a freeze
    object: *own
    inventory: {state: Expired}
    expect: {verdict: reject, message: is unconfirmed}
  - name: a new path on the same host in a freeze
    oldObject: *own
    object: {<<: *ingress, spec: {rules: [{host: www.shop.example.com, http: {paths: [{path: /, pathType: Prefix, backend: *backend}]}}]}}
    inventory: {state: Narrowed}
    expect: {verdict: admit}

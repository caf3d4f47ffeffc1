# Ingresses, Gateways, routes and Services take only the hosts that the inventory gives to the namespace's team.
apiVersion: vapmirror.io/v1alpha1
kind: SplitRule
metadata:
  name: hosts
spec:
  match:
    resourceRules:
    - {apiGroups: [networking.k8s.io], apiVersions: [v1], resources: [ingresses]}
    - {apiGroups: [gateway.networking.k8s.io], apiVersions: ["*"], resources: [gateways, listenersets, httproutes, grpcroutes, tlsroutes, tcproutes, udproutes]}
    - {apiGroups: [gateway.networking.x-k8s.io], apiVersions: ["*"], resources: [xlistenersets]}
    # external-dns makes records for these too.
    - {apiGroups: [""], apiVersions: [v1], resources: [services]}
    - {apiGroups: [externaldns.k8s.io], apiVersions: ["*"], resources: [dnsendpoints]}
  variables:
  - name: team
    expression: namespaceObject.metadata.?labels[?'example.com/team'].orValue('')
  # dyn lets one expression read fields that only some of the kinds have.
  - name: ingressRules
    expression: "request.kind.kind == 'Ingress' ? dyn(object).?spec.?rules.orValue([]) : []"
  - name: certificates
    expression: "request.kind.kind == 'Ingress' ? dyn(object).?spec.?tls.orValue([]) : []"
  - name: listeners
    expression: dyn(object).?spec.?listeners.orValue([])
  - name: routeHosts
    expression: dyn(object).?spec.?hostnames.orValue([])
  - name: records
    expression: dyn(object).?spec.?endpoints.orValue([]).map(endpoint, endpoint.?dnsName.orValue(''))
  - name: annotations
    expression: dyn(object).metadata.?annotations.orValue({})
  # Each holds hosts with commas between them. Add those by which your own controllers take more hosts.
  - name: annotated
    expression: |
      ['external-dns.kubernetes.io/hostname', 'external-dns.alpha.kubernetes.io/hostname',
       'external-dns.kubernetes.io/internal-hostname', 'external-dns.alpha.kubernetes.io/internal-hostname',
       'external-dns.kubernetes.io/cloudflare-custom-hostname', 'external-dns.alpha.kubernetes.io/cloudflare-custom-hostname',
       'dns.alpha.kubernetes.io/external', 'dns.alpha.kubernetes.io/internal',
       'nginx.ingress.kubernetes.io/server-alias',
       'haproxy-ingress.github.io/server-alias', 'ingress.kubernetes.io/server-alias',
       'haproxy-ingress.github.io/redirect-from', 'ingress.kubernetes.io/redirect-from',
       'konghq.com/host-aliases', 'konghq.com/snis',
       'cert-manager.io/common-name', 'cert-manager.io/alt-names'].map(name, variables.annotations[?name].orValue(''))
  # ingress-nginx then also serves each host with "www." put in front, or taken off.
  - name: redirected
    expression: |
      !variables.annotations[?'nginx.ingress.kubernetes.io/from-to-www-redirect'].orValue('').matches('^(1|[tT]|true|True|TRUE)$') ? [] :
      variables.ingressRules.map(rule, rule.?host.orValue('')).filter(host, host != '' && !host.startsWith('*'))
        .map(host, host.startsWith('www.') ? host.substring(4) : 'www.' + host)
  # These take hosts by a regular expression or in JSON, where an escape could hide one. Each gives a key that can't be
  # read as a host, and so is refused when it is added or changed.
  - name: unreadable
    expression: |
      variables.annotations.filter(name,
        name.matches('^(haproxy-ingress.github.io|ingress.kubernetes.io)/(server-alias|redirect-from)-regex$') ||
        name.startsWith('alb.ingress.kubernetes.io/conditions.') && variables.annotations[name].matches(r'host-header|\\u')
      ).map(name, name + ': ' + variables.annotations[name])
  selfContained:
  - expression: variables.ingressRules.all(rule, rule.?host.orValue('') != '')
    message: every rule of an Ingress needs a host; one without takes the traffic of any host
  - expression: "!dyn(object).?spec.?defaultBackend.hasValue()"
    message: a defaultBackend takes the traffic of any host; use a rule with a host and the path /
  - expression: variables.certificates.all(tls, size(tls.?hosts.orValue([])) > 0)
    message: every item under tls needs hosts; one without may be served for any host
  - expression: variables.listeners.all(listener, listener.protocol in ['TCP', 'UDP'] || listener.?hostname.orValue('') != '')
    message: every listener needs a hostname, unless it is for TCP or UDP; one without takes the traffic of any host
  # A mesh's route is attached to Services alone, and has no host.
  - expression: |
      !(request.kind.kind in ['HTTPRoute', 'GRPCRoute', 'TLSRoute']) || size(variables.routeHosts) > 0 ||
        dyn(object).?spec.?useDefaultGateways.orValue('None') == 'None' &&
        dyn(object).?spec.?parentRefs.orValue([]).all(parent, parent.?kind.orValue('Gateway') == 'Service')
    message: a route needs hostnames; one without takes every host of its Gateway
  lookups:
  - name: host
    keys: |
      (variables.ingressRules.map(rule, rule.?host.orValue('')) +
        variables.certificates.map(tls, tls.?hosts.orValue([]).join(',')).join(',').split(',') +
        variables.listeners.map(listener, listener.?hostname.orValue('')) + variables.routeHosts + variables.records +
        variables.annotated.join(',').split(',') + variables.redirected + variables.unreadable).map(host, host.trim()).filter(host, host != '')
    mirror: hosts
    match: Domain
    # A host is claimed once, so its owner can still change paths and backends in a freeze.
    when: NewKeys
    expression: variables.team != '' && entry.teams.exists(team, team in [variables.team, '*'])
    messageExpression: |
      variables.team == '' ? 'the namespace ' + request.namespace + ' has no label example.com/team' :
        'ask the network team to assign it to the team ' + variables.team

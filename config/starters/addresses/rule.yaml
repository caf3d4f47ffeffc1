# Services and NetworkPolicies use only the addresses that the IPAM gives to the namespace's team.
apiVersion: vapmirror.io/v1alpha1
kind: SplitRule
metadata:
  name: addresses
spec:
  match:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [services]}
    - {apiGroups: [networking.k8s.io], apiVersions: [v1], resources: [networkpolicies]}
  variables:
  - name: team
    expression: namespaceObject.metadata.?labels[?'example.com/team'].orValue('')
  # Add the annotation by which your own load balancer takes an address.
  - name: annotated
    expression: |
      [object.metadata.?annotations[?'metallb.io/loadBalancerIPs'].orValue(''),
       object.metadata.?annotations[?'metallb.universe.tf/loadBalancerIPs'].orValue(''),
       object.metadata.?annotations[?'lbipam.cilium.io/ips'].orValue(''),
       object.metadata.?annotations[?'io.cilium/lb-ipam-ips'].orValue(''),
       object.metadata.?annotations[?'kube-vip.io/loadbalancerIPs'].orValue(''),
       object.metadata.?annotations[?'service.beta.kubernetes.io/azure-load-balancer-ipv4'].orValue(''),
       object.metadata.?annotations[?'service.beta.kubernetes.io/azure-load-balancer-ipv6'].orValue(''),
       object.metadata.?annotations[?'service.beta.kubernetes.io/azure-additional-public-ips'].orValue(''),
       object.metadata.?annotations[?'service.beta.kubernetes.io/azure-pls-ip-configuration-ip-address'].orValue('').replace(' ', ','),
       object.metadata.?annotations[?'service.beta.kubernetes.io/aws-load-balancer-private-ipv4-addresses'].orValue(''),
       object.metadata.?annotations[?'service.beta.kubernetes.io/aws-load-balancer-ipv6-addresses'].orValue(''),
       object.metadata.?annotations[?'projectcalico.org/loadBalancerIPs'].orValue('').replace('[', '').replace(']', '').replace('"', '')]
  # One list of peers for each rule of a NetworkPolicy. dyn lets an expression read fields that only one of the kinds has.
  - name: peers
    expression: |
      dyn(object).spec.?ingress.orValue([]).map(rule, rule.?from.orValue([])) +
        dyn(object).spec.?egress.orValue([]).map(rule, rule.?to.orValue([]))
  lookups:
  - name: service
    keys: |
      (dyn(object).spec.?externalIPs.orValue([]) + [dyn(object).spec.?loadBalancerIP.orValue('')] +
        variables.annotated.join(',').split(',')).map(address, address.trim()).filter(address, address != '')
    mirror: service-addresses
    match: CIDR
    when: NewKeys
    expression: variables.team != '' && entry.teams.exists(team, team in [variables.team, '*'])
    messageExpression: |
      variables.team == '' ? 'the namespace ' + request.namespace + ' has no label example.com/team' :
        'ask the network team to assign it to the team ' + variables.team
  - name: peer
    # A rule with no peers opens every address. A block is judged whole: its except can only take addresses away.
    keys: |
      variables.peers.map(peers, size(peers) == 0 ? '0.0.0.0/0,::/0' :
        peers.map(peer, peer.?ipBlock.?cidr.orValue('')).join(',')).join(',').split(',').filter(block, block != '')
    mirror: peer-networks
    match: CIDR
    expression: variables.team != '' && entry.teams.exists(team, team in [variables.team, '*'])
    messageExpression: |
      variables.team == '' ? 'the namespace ' + request.namespace + ' has no label example.com/team' :
      variables.peers.exists(peers, size(peers) == 0) ? 'a rule with no "from" or "to" opens every address; name its peers' :
        'ask the network team to open it to the team ' + variables.team

---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: inventorymirrors.vapmirror.io
spec:
  group: vapmirror.io
  names:
    categories:
    - vapmirror
    kind: InventoryMirror
    listKind: InventoryMirrorList
    plural: inventorymirrors
    shortNames:
    - mirror
    - mirrors
    singular: inventorymirror
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.state
      name: State
      type: string
    - jsonPath: .status.entries
      name: Entries
      type: integer
    - jsonPath: .status.lastConfirmedAt
      name: Confirmed
      type: date
    - jsonPath: .status.narrowsAt
      name: Narrows at
      type: string
    - jsonPath: .status.conditions[?(@.type=="FailClosed")].status
      name: Fail closed
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          InventoryMirror copies an inventory service's list into the params that policies read, and narrows what
          that list allows when the inventory can't be confirmed. Editing a mirror is as strong as editing the
          policies that read its list.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: spec says where the inventory is, what to take from it, and
              how long to trust it.
            properties:
              configMap:
                description: configMap also publishes the list in a ConfigMap, for
                  policies and engines that read those.
                properties:
                  dataKey:
                    default: keys
                    description: dataKey is where the list goes, in any layout but
                      Keys.
                    maxLength: 253
                    pattern: ^[-_a-zA-Z0-9][-._a-zA-Z0-9]*$
                    type: string
                  layout:
                    default: Keys
                    description: |-
                      layout is one of:
                      Keys: each key is a key of data, with its attributes as JSON. This is the default.
                      JSON: data[dataKey] is a JSON list of the keys.
                      Lines, Commas: data[dataKey] holds the keys, parted by line breaks or by commas.
                    enum:
                    - Keys
                    - JSON
                    - Lines
                    - Commas
                    type: string
                  name:
                    description: |-
                      name is the ConfigMap's name. One that exists is left alone, unless it has the annotation
                      vapmirror.io/mirror with this mirror's name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  namespace:
                    description: namespace must be one in which the controller was
                      installed to write ConfigMaps.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - name
                - namespace
                type: object
              exceptions:
                description: exceptions each allow one key for one workload until
                  a stated time. Rendered rules honour them.
                items:
                  description: Exception allows one key for one workload, whatever
                    the inventory says or fails to say.
                  properties:
                    by:
                      description: by is who decided. vapmirror override and vapmirror
                        except set it to the API server's name for their user.
                      maxLength: 256
                      type: string
                    group:
                      description: |-
                        group is the API group of a custom kind. Without it the exception is for the built-in kind of that name or, if there is
                        none, for a custom workload of that name which the rule knows, such as Argo's Rollout.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                      type: string
                    key:
                      description: key is the key to allow, written as an entry of
                        the mirror's match.
                      maxLength: 512
                      minLength: 1
                      type: string
                    kind:
                      description: kind is the workload's kind, such as Deployment.
                      maxLength: 63
                      pattern: ^[A-Z][A-Za-z0-9]*$
                      type: string
                    name:
                      description: name is the workload's name.
                      maxLength: 253
                      minLength: 1
                      type: string
                    namespace:
                      description: namespace is the workload's namespace. Leave it
                        out for a cluster-scoped kind.
                      maxLength: 63
                      type: string
                    reason:
                      description: reason says why, for the Event and for whoever
                        comes next.
                      maxLength: 256
                      minLength: 1
                      type: string
                    until:
                      description: until is when this ends by itself, such as "2026-01-01T18:00:00Z".
                      format: date-time
                      pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-](0\d|1[0-4]):[0-5]\d)$
                      type: string
                  required:
                  - key
                  - kind
                  - name
                  - reason
                  - until
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              guards:
                default: {}
                description: guards refuse an answer that is well formed but implausible.
                properties:
                  maxGrowthPercent:
                    description: |-
                      maxGrowthPercent holds back a poll that adds more keys than this share of the last confirmed
                      list, as when a service ignores a filter and returns everything. Its withdrawals still apply, and
                      the lease isn't renewed until someone sets the annotation vapmirror.io/approve to status.held.revision.
                      Only for an Allowlist.
                    format: int32
                    minimum: 0
                    type: integer
                  maxShrinkPercent:
                    description: |-
                      maxShrinkPercent holds back a poll that drops more than this share of the entries that haven't
                      ended, or that leaves the list shorter by more than this share than the longest of the last day.
                      Its additions still apply, and the lease isn't renewed until someone sets the annotation
                      vapmirror.io/approve to status.held.revision. Only for a Denylist. Left out, it is 50, and the
                      loss of one entry alone is never held. 100 turns the guard off.
                    format: int32
                    maximum: 100
                    minimum: 0
                    type: integer
                  minEntries:
                    default: 1
                    description: |-
                      minEntries is the fewest entries that count as a confirmation. The default of 1 refuses an empty
                      list, which is how many services answer a caller that has lost its rights. With 0, an empty list
                      withdraws everything. From source.kubernetes, a shorter list still withdraws an Allowlist's keys.
                    format: int32
                    minimum: 0
                    type: integer
                type: object
              interval:
                description: |-
                  interval is the time from the start of one poll to the start of the next, such as "30s". A
                  withdrawal takes up to this long to be enforced, unless a watch or the receiver tells of it sooner.
                  It must be at most half of maxStaleness.
                  Defaults to 30s, or to a quarter of maxStaleness if that is shorter.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: interval must be a duration of at least 100ms, such as
                    30s
                  rule: duration(self) >= duration('100ms')
              list:
                description: |-
                  list says whether the inventory names what is allowed or what is refused, and is the kind of the
                  published object. It can't be changed. Defaults to Allowlist.
                enum:
                - Allowlist
                - Denylist
                type: string
              match:
                description: |-
                  match says which keys an entry covers:
                  Exact: that key alone. This is the default.
                  Prefix: what starts with the text before a final *, as in role/pay-*.
                  Image: a repository, a tag, a digest, or every repository below a path, as in ghcr.io/acme/*.
                  Domain: a host, or every host below a domain, as in *.shop.example.
                  CIDR: an address, or whatever lies inside a block.
                enum:
                - Exact
                - Prefix
                - Image
                - Domain
                - CIDR
                type: string
              maxStaleness:
                description: |-
                  maxStaleness is how long a confirmed list stays in force without a new confirmation, such as "5m"
                  or "24h". It is both the longest that a withdrawn entry can be admitted during an outage, and the
                  shortest outage that freezes rollouts. There is no default: someone must choose this trade.
                maxLength: 32
                type: string
                x-kubernetes-validations:
                - message: maxStaleness must be a duration from 2s to 8760h, such
                    as 5m
                  rule: duration(self) >= duration('2s') && duration(self) <= duration('8760h')
              onUnconfirmed:
                default: {}
                description: onUnconfirmed says what to publish once maxStaleness
                  has passed.
                properties:
                  action:
                    default: Narrow
                    description: |-
                      action is Narrow or Delete. Narrow refuses every key outside keep. Delete removes the
                      list's head, and its Allowlist or Denylist: a binding with parameterNotFoundAction Deny then refuses
                      every request that its policy matches, which also stops controllers from replacing Pods.
                    enum:
                    - Narrow
                    - Delete
                    type: string
                  keep:
                    description: |-
                      keep names the keys that stay allowed during a freeze, written as entries of the same match. A key
                      passes only if the last confirmed list admitted it too. One added during a freeze counts from the
                      next confirmation. Ignored under Delete.
                    items:
                      maxLength: 253
                      type: string
                    maxItems: 256
                    type: array
                    x-kubernetes-list-type: set
                type: object
              override:
                description: |-
                  override keeps the last confirmed list in force until a stated time, or restores it during a
                  freeze. It has no effect if source or select has been edited since that list was confirmed.
                properties:
                  by:
                    description: by is who decided. vapmirror override and vapmirror
                      except set it to the API server's name for their user.
                    maxLength: 256
                    type: string
                  reason:
                    description: reason says why, for the Event and for whoever comes
                      next.
                    maxLength: 256
                    minLength: 1
                    type: string
                  until:
                    description: until is when this ends by itself, such as "2026-01-01T18:00:00Z".
                    format: date-time
                    pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-](0\d|1[0-4]):[0-5]\d)$
                    type: string
                required:
                - reason
                - until
                type: object
              packed:
                description: packed is accepted and ignored, and can be removed. The
                  controller divides a long list by itself.
                properties:
                  depth:
                    description: depth is ignored.
                    format: int32
                    type: integer
                  shards:
                    description: shards is ignored.
                    format: int32
                    type: integer
                type: object
              receiver:
                description: receiver lets the inventory ask for a poll when it changes.
                  The controller must run its receiver too.
                properties:
                  secretRef:
                    description: secretRef names the secret with which a call is signed,
                      or which it carries as a token.
                    properties:
                      key:
                        description: key is the key within the Secret's data.
                        maxLength: 253
                        pattern: ^[-._a-zA-Z0-9]+$
                        type: string
                      name:
                        description: name is the name of the Secret.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                    required:
                    - key
                    - name
                    type: object
                required:
                - secretRef
                type: object
              select:
                description: select turns each page of the answer into entries.
                properties:
                  attributes:
                    description: |-
                      attributes gives a map that policies read as params.spec.entries[key]. Defaults to `{}`. Names
                      that start with vapmirror.io/ are reserved.
                    maxLength: 4096
                    type: string
                  expires:
                    description: |-
                      expires gives the time from which a record's entry is as if withdrawn: a timestamp, text in
                      RFC 3339, or a date such as 2027-03-01 or 1 Mar 2027, which means 00:00 UTC. A date that could
                      mean two days fails the poll. null, an empty string or an empty optional means never.
                    maxLength: 4096
                    type: string
                  items:
                    description: items gives the list of records in a page. Defaults
                      to `body`, or to `[body]` for source.kubernetes.
                    maxLength: 4096
                    type: string
                  key:
                    description: |-
                      key gives a record's key, a string or a number. A record without one fails the poll. Defaults
                      to `item`, for a list of strings, or to `item.metadata.name` for source.kubernetes without items.
                      Here a number with a point or an exponent is the text as written, so that 1.10 stays 1.10.
                    maxLength: 4096
                    type: string
                  repeats:
                    description: |-
                      repeats says what becomes of records that have one key.
                      Agree: the record that ends later counts, and those that end together must have the same
                      attributes. This is the default.
                      Join: the lists in their attributes are joined and sorted, with each member once. All else must
                      agree, also their ends.
                    enum:
                    - Agree
                    - Join
                    type: string
                  where:
                    description: where says whether a record is an entry. Defaults
                      to `true`.
                    maxLength: 4096
                    type: string
                type: object
              source:
                description: source says how to ask the inventory.
                properties:
                  allowPlainHTTP:
                    description: |-
                      allowPlainHTTP lets credentials go unencrypted to an http url, tokenURL or proxy. Loopback needs
                      it too.
                    type: boolean
                  auth:
                    description: auth names the credentials to send. They go only
                      to the scheme, host and port of url.
                    properties:
                      aws:
                        description: aws signs each request as a role of AWS, for
                          S3 or API Gateway.
                        properties:
                          region:
                            description: region is that of the bucket or the API,
                              such as eu-west-1.
                            maxLength: 64
                            pattern: ^[-a-z0-9]+$
                            type: string
                          roleARN:
                            description: roleARN is the role to assume.
                            maxLength: 2048
                            pattern: ^arn:[!-~]+$
                            type: string
                          service:
                            default: s3
                            description: service is s3, or execute-api for API Gateway.
                            enum:
                            - s3
                            - execute-api
                            type: string
                          stsURL:
                            description: stsURL is where the role is assumed. Defaults
                              to https://sts.REGION.amazonaws.com.
                            maxLength: 2048
                            type: string
                        required:
                        - region
                        - roleARN
                        type: object
                      basic:
                        description: basic is a user name and password for HTTP basic
                          authentication.
                        properties:
                          passwordRef:
                            description: passwordRef names the password.
                            properties:
                              key:
                                description: key is the key within the Secret's data.
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              name:
                                description: name is the name of the Secret.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          username:
                            description: username is the user's name.
                            maxLength: 256
                            pattern: ^[^:]+$
                            type: string
                        required:
                        - passwordRef
                        - username
                        type: object
                      githubApp:
                        description: githubApp sends the token of a GitHub App's installation.
                        properties:
                          apiURL:
                            description: apiURL defaults to https://api.github.com.
                              That of GitHub Enterprise Server ends in /api/v3.
                            maxLength: 2048
                            type: string
                          appID:
                            anyOf:
                            - type: integer
                            - type: string
                            description: appID is the app's ID, or its client ID.
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be above 0; put a number past 2147483647
                                in quotes
                              rule: type(self) == string || self > 0 && self <= 2147483647
                          installationID:
                            anyOf:
                            - type: integer
                            - type: string
                            description: installationID is the number at the end of
                              the installation's address.
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be above 0; put a number past 2147483647
                                in quotes
                              rule: type(self) == string || self > 0 && self <= 2147483647
                          privateKeyRef:
                            description: privateKeyRef names the app's private key,
                              as PEM. Its Secret must name the origins of apiURL and
                              of url.
                            properties:
                              key:
                                description: key is the key within the Secret's data.
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              name:
                                description: name is the name of the Secret.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                type: string
                            required:
                            - key
                            - name
                            type: object
                        required:
                        - appID
                        - installationID
                        - privateKeyRef
                        type: object
                      headers:
                        description: headers are credentials that go in headers of
                          any name, such as X-Consul-Token.
                        items:
                          description: SecretHeader is a request header whose value
                            is in a Secret.
                          properties:
                            name:
                              description: name is the header's name.
                              maxLength: 128
                              pattern: ^[-_.a-zA-Z0-9]+$
                              type: string
                            scheme:
                              description: 'scheme is a word to put before the value,
                                with a space: Token gives "Token 0123".'
                              maxLength: 64
                              pattern: ^[!-~]+$
                              type: string
                            secretRef:
                              description: secretRef names the value.
                              properties:
                                key:
                                  description: key is the key within the Secret's
                                    data.
                                  maxLength: 253
                                  pattern: ^[-._a-zA-Z0-9]+$
                                  type: string
                                name:
                                  description: name is the name of the Secret.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                          required:
                          - name
                          - secretRef
                          type: object
                        maxItems: 8
                        minItems: 1
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      oauth2:
                        description: |-
                          oauth2 gets a bearer token from a token endpoint. The token is used until it expires,
                          the inventory answers 401, or a Secret changes.
                        properties:
                          clientAssertion:
                            description: clientAssertion proves the client with a
                              token of the controller's service account, as for Azure.
                            properties:
                              audience:
                                description: audience is whom the token is for. It
                                  can't be one that the API server accepts.
                                maxLength: 512
                                minLength: 1
                                type: string
                            required:
                            - audience
                            type: object
                          clientID:
                            description: clientID identifies the client.
                            maxLength: 256
                            minLength: 1
                            type: string
                          clientSecretRef:
                            description: clientSecretRef names the client's secret.
                            properties:
                              key:
                                description: key is the key within the Secret's data.
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              name:
                                description: name is the name of the Secret.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          parameters:
                            additionalProperties:
                              type: string
                            description: parameters are further fields of the token
                              request, such as audience or resource.
                            maxProperties: 8
                            type: object
                          scopes:
                            description: scopes are the scopes to ask for.
                            items:
                              maxLength: 256
                              type: string
                            maxItems: 16
                            type: array
                            x-kubernetes-list-type: atomic
                          tokenExchange:
                            description: tokenExchange trades a token of the controller's
                              service account for the inventory's, as for Google Cloud.
                            properties:
                              audience:
                                description: audience is whom the token is for. It
                                  can't be one that the API server accepts.
                                maxLength: 512
                                minLength: 1
                                type: string
                            required:
                            - audience
                            type: object
                          tokenURL:
                            description: tokenURL is the token endpoint. Its redirects
                              are not followed.
                            maxLength: 2048
                            type: string
                            x-kubernetes-validations:
                            - message: tokenURL must be an absolute http or https
                                URL
                              rule: isURL(self) && url(self).getScheme() in ['http',
                                'https'] && url(self).getHostname() != ''
                            - message: tokenURL must not hold credentials; put them
                                in a Secret and name it in clientSecretRef
                              rule: '!self.matches(''^[^/]*//[^/?#]*@'') && !self.matches(''(?i)[?&]((access|api|auth|private)[_-]?token|token|api[_-]?key|password|(client[_-]?)?secret)='')'
                        required:
                        - tokenURL
                        type: object
                        x-kubernetes-validations:
                        - message: set exactly one of clientSecretRef, clientAssertion
                            and tokenExchange
                          rule: '[has(self.clientSecretRef), has(self.clientAssertion),
                            has(self.tokenExchange)].filter(x, x).size() == 1'
                        - message: clientID is required, except for tokenExchange
                          rule: has(self.clientID) || has(self.tokenExchange)
                      registry:
                        description: registry answers the challenge of an OCI registry,
                          which most make even for a public repository.
                        properties:
                          basic:
                            description: basic is the user name and password to present.
                              Without it, an anonymous token is asked for.
                            properties:
                              passwordRef:
                                description: passwordRef names the password.
                                properties:
                                  key:
                                    description: key is the key within the Secret's
                                      data.
                                    maxLength: 253
                                    pattern: ^[-._a-zA-Z0-9]+$
                                    type: string
                                  name:
                                    description: name is the name of the Secret.
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                    type: string
                                required:
                                - key
                                - name
                                type: object
                              username:
                                description: username is the user's name.
                                maxLength: 256
                                pattern: ^[^:]+$
                                type: string
                            required:
                            - passwordRef
                            - username
                            type: object
                          tokenURL:
                            description: |-
                              tokenURL is the token service, if it has another scheme, host or port than the source's url. The
                              password goes to no other place that a challenge names.
                            maxLength: 2048
                            type: string
                            x-kubernetes-validations:
                            - message: tokenURL must be an absolute http or https
                                URL
                              rule: isURL(self) && url(self).getScheme() in ['http',
                                'https'] && url(self).getHostname() != ''
                            - message: tokenURL must not hold credentials; put them
                                in a Secret and name it in basic
                              rule: '!self.matches(''^[^/]*//[^/?#]*@'')'
                        type: object
                      secretRef:
                        description: 'secretRef names a token that is sent as "Authorization:
                          Bearer".'
                        properties:
                          key:
                            description: key is the key within the Secret's data.
                            maxLength: 253
                            pattern: ^[-._a-zA-Z0-9]+$
                            type: string
                          name:
                            description: name is the name of the Secret.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      serviceAccountToken:
                        description: 'serviceAccountToken sends a token of the controller''s
                          service account as "Authorization: Bearer".'
                        properties:
                          audience:
                            description: audience is whom the token is for. It can't
                              be one that the API server accepts.
                            maxLength: 512
                            minLength: 1
                            type: string
                        required:
                        - audience
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: registry sets the Authorization header itself; put
                        a user name and password in registry.basic
                      rule: '!has(self.registry) || !(has(self.secretRef) || has(self.basic)
                        || has(self.oauth2) || has(self.serviceAccountToken) || has(self.aws)
                        || has(self.githubApp) || has(self.headers) && self.headers.exists(h,
                        h.name.matches(''^(?i)authorization$'')))'
                    - message: set at most one of secretRef, basic, oauth2, serviceAccountToken,
                        aws, githubApp and an Authorization header
                      rule: '[has(self.secretRef), has(self.basic), has(self.oauth2),
                        has(self.serviceAccountToken), has(self.aws), has(self.githubApp),
                        has(self.headers) && self.headers.exists(h, h.name.matches(''^(?i)authorization$''))].filter(x,
                        x).size() <= 1'
                    - message: set one of secretRef, basic, oauth2, serviceAccountToken,
                        aws, githubApp, registry and headers, or leave auth out
                      rule: has(self.secretRef) || has(self.basic) || has(self.oauth2)
                        || has(self.serviceAccountToken) || has(self.aws) || has(self.githubApp)
                        || has(self.registry) || has(self.headers)
                  body:
                    description: |-
                      body is sent with each POST, such as a GraphQL query. Its Content-Type is application/json
                      unless headers names another.
                    maxLength: 16384
                    type: string
                  confirm:
                    description: |-
                      confirm is a CEL expression over `body`, `headers` and the timestamp `now` that must be true of
                      every page. Use it where an inventory marks an answer as partial or out of date, such as
                      `!has(body.errors)`.
                    maxLength: 4096
                    type: string
                  csv:
                    description: csv describes a CSV file that could be read in more
                      than one way. Most need no settings.
                    properties:
                      separator:
                        description: |-
                          separator stands between the cells of a row: ",", ";", "|" or "\t". By default it is the one
                          that a sep= line names, or that gives a header with the column of select.key.
                        maxLength: 8
                        type: string
                        x-kubernetes-validations:
                        - message: separator must be a comma, a semicolon, a vertical
                            bar or a tab
                          rule: self.matches('^[,;|[:blank:]]$') && self != ' '
                      skipRows:
                        description: |-
                          skipRows is the number of lines above the header, such as a title. Blank lines count.
                          Without it, up to ten rows with one filled cell each are passed over.
                        format: int32
                        maximum: 100
                        minimum: 0
                        type: integer
                    type: object
                  format:
                    default: JSON
                    description: |-
                      format is how to parse each page into `body`. JSON and YAML give their content. CSV gives a list
                      of rows, each a map from column name to text. Lines gives a list of strings, without blank lines
                      and # comments.
                    enum:
                    - JSON
                    - YAML
                    - CSV
                    - Lines
                    type: string
                  headers:
                    description: |-
                      headers are added to each request to the scheme, host and port of url. Everyone who may read the
                      mirror sees them; credentials belong in auth.
                    items:
                      description: Header is a request header that is no secret.
                      properties:
                        name:
                          description: name is the header's name.
                          maxLength: 128
                          pattern: ^[-_.a-zA-Z0-9]+$
                          type: string
                          x-kubernetes-validations:
                          - message: headers must not hold credentials; put them in
                              a Secret and name it in source.auth.headers
                            rule: '!self.matches(''(?i)^(authorization|cookie)$|(token|api-?key|secret|password)$'')'
                        value:
                          description: value is the header's value.
                          maxLength: 1024
                          pattern: ^[ -~]*$
                          type: string
                      required:
                      - name
                      - value
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  kubernetes:
                    description: |-
                      kubernetes takes the inventory from objects of this cluster, in place of url. They are watched, so
                      a change is published at once. The controller needs the right to list and watch them.
                    properties:
                      apiVersion:
                        description: apiVersion is the objects' group and version,
                          such as v1 or teams.example.com/v1.
                        maxLength: 317
                        pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                      kind:
                        description: kind is the objects' kind, such as Namespace.
                        maxLength: 63
                        pattern: ^[a-zA-Z][-a-zA-Z0-9]*$
                        type: string
                      labelSelector:
                        description: labelSelector limits the source to the objects
                          whose labels match.
                        properties:
                          matchExpressions:
                            description: matchExpressions is a list of label selector
                              requirements. The requirements are ANDed.
                            items:
                              description: |-
                                A label selector requirement is a selector that contains values, a key, and an operator that
                                relates the key and values.
                              properties:
                                key:
                                  description: key is the label key that the selector
                                    applies to.
                                  type: string
                                operator:
                                  description: |-
                                    operator represents a key's relationship to a set of values.
                                    Valid operators are In, NotIn, Exists and DoesNotExist.
                                  type: string
                                values:
                                  description: |-
                                    values is an array of string values. If the operator is In or NotIn,
                                    the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                    the values array must be empty. This array is replaced during a strategic
                                    merge patch.
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                              required:
                              - key
                              - operator
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          matchLabels:
                            additionalProperties:
                              type: string
                            description: |-
                              matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                              map is equivalent to an element of matchExpressions, whose key field is "key", the
                              operator is "In", and the values array contains only "value". The requirements are ANDed.
                            type: object
                        type: object
                        x-kubernetes-map-type: atomic
                      name:
                        description: name limits the source to one object, such as
                          a ConfigMap. It is no confirmation if that is missing.
                        maxLength: 253
                        minLength: 1
                        type: string
                      names:
                        description: |-
                          names limits the source to several objects, such as the Allowlists of other mirrors. It is no
                          confirmation if one of them is missing.
                        items:
                          maxLength: 253
                          minLength: 1
                          type: string
                        maxItems: 64
                        minItems: 1
                        type: array
                        x-kubernetes-list-type: set
                      namespace:
                        description: namespace limits a namespaced kind to one namespace.
                          Without it, every namespace counts.
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                    required:
                    - apiVersion
                    - kind
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .kind
                      message: Secrets can't be a source, since a list is readable
                        by many
                      rule: self.apiVersion.contains('/') || self.kind != 'Secret'
                    - message: set at most one of name and names
                      rule: '!(has(self.name) && has(self.names))'
                  method:
                    description: method is GET or POST. Defaults to GET. A POST is
                      retried like a GET, so it must only read.
                    enum:
                    - GET
                    - POST
                    type: string
                  oci:
                    description: |-
                      oci takes the inventory from a file of an OCI artifact, in place of url. The registry's challenge is
                      answered without a password, unless auth says otherwise.
                    properties:
                      file:
                        description: file is the title of a layer, as oras push gives
                          it, or a path in the artifact's only tar archive, as flux
                          push makes it.
                        maxLength: 512
                        minLength: 1
                        type: string
                      reference:
                        description: reference is REGISTRY/REPOSITORY:TAG or REGISTRY/REPOSITORY@DIGEST.
                          Put http:// before it for a registry without TLS.
                        maxLength: 1024
                        minLength: 1
                        type: string
                    required:
                    - file
                    - reference
                    type: object
                  paging:
                    description: |-
                      paging says how to find the next page. Without it, a Link header with rel=next is followed, and
                      a reply that names a next page in another way, or a larger total, is no confirmation.
                    properties:
                      cursor:
                        description: cursor pages by a value that each page gives,
                          sent back in the query or as a GraphQL variable.
                        properties:
                          next:
                            description: next gives the cursor. null, an empty string
                              or an empty optional ends the listing.
                            maxLength: 4096
                            minLength: 1
                            type: string
                          parameter:
                            description: parameter is the query parameter of url that
                              carries the cursor.
                            maxLength: 128
                            minLength: 1
                            type: string
                          variable:
                            description: 'variable is the GraphQL variable that carries
                              the cursor: a member of "variables" in body.'
                            maxLength: 128
                            minLength: 1
                            type: string
                        required:
                        - next
                        type: object
                        x-kubernetes-validations:
                        - message: set exactly one of parameter and variable
                          rule: has(self.parameter) != has(self.variable)
                      nextURL:
                        description: |-
                          nextURL gives the address of the next page, absolute or relative. null, an empty string or an
                          empty optional ends the listing. If the last page leaves the field out, write `body.?next`.
                        maxLength: 4096
                        type: string
                      offset:
                        description: |-
                          offset pages by the number of records read so far. The listing ends at total or, without one,
                          at the first empty page.
                        properties:
                          parameter:
                            description: parameter is the query parameter of url that
                              carries the number.
                            maxLength: 128
                            minLength: 1
                            type: string
                        required:
                        - parameter
                        type: object
                      recordID:
                        description: |-
                          recordID gives the identity of `item`, one record, such as `item.id`. A record that comes twice
                          shows that rows moved between pages and that another may be skipped, which is no confirmation.
                        maxLength: 4096
                        type: string
                      single:
                        description: |-
                          single says that the first reply is the whole list, whatever it seems to say of further pages or
                          of a larger total. No Link header is followed.
                        type: boolean
                      snapshot:
                        description: |-
                          snapshot gives a value that must be the same on every page, such as a list's resourceVersion, or
                          a total that also counts records which the credential may not see.
                        maxLength: 4096
                        type: string
                      total:
                        description: |-
                          total gives the number of records in the whole listing, counted before select.where. A poll
                          that reads another number is no confirmation.
                        maxLength: 4096
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: set at most one of nextURL, cursor and offset
                      rule: '[has(self.nextURL), has(self.cursor), has(self.offset)].filter(x,
                        x).size() <= 1'
                    - message: single can't stand beside nextURL, cursor or offset
                      rule: '!(has(self.single) && self.single) || !(has(self.nextURL)
                        || has(self.cursor) || has(self.offset))'
                  proxy:
                    description: |-
                      proxy is the proxy for all of this source's requests. Without it, the controller's HTTPS_PROXY,
                      HTTP_PROXY and NO_PROXY apply.
                    properties:
                      basic:
                        description: basic is the user name and password that the
                          proxy asks for.
                        properties:
                          passwordRef:
                            description: passwordRef names the password.
                            properties:
                              key:
                                description: key is the key within the Secret's data.
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              name:
                                description: name is the name of the Secret.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          username:
                            description: username is the user's name.
                            maxLength: 256
                            pattern: ^[^:]+$
                            type: string
                        required:
                        - passwordRef
                        - username
                        type: object
                      url:
                        description: url is the proxy's address, http or https.
                        maxLength: 2048
                        type: string
                        x-kubernetes-validations:
                        - message: url must be an absolute http or https URL
                          rule: isURL(self) && url(self).getScheme() in ['http', 'https']
                            && url(self).getHostname() != ''
                        - message: url must not hold credentials; put them in a Secret
                            and name it in source.proxy.basic
                          rule: '!self.matches(''^[^/]*//[^/?#]*@'') && !self.matches(''(?i)[?&]((access|api|auth|private)[_-]?token|token|api[_-]?key|password|(client[_-]?)?secret)='')'
                    required:
                    - url
                    type: object
                  sequence:
                    description: |-
                      sequence is a CEL expression over the first page that gives a whole number which never falls,
                      such as `body.syncToken`. An answer with a lower one than was last confirmed is an older copy, and
                      no confirmation. The number is forgotten when the controller restarts or the spec is edited.
                    maxLength: 4096
                    type: string
                  timeout:
                    description: |-
                      timeout limits a whole poll, with all its pages and retries. Defaults to 30s, or to half of
                      maxStaleness if that is shorter.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: timeout must be a duration from 100ms to 10m
                      rule: duration(self) >= duration('100ms') && duration(self)
                        <= duration('10m')
                  tls:
                    description: tls names a private CA to trust and a client certificate
                      to present.
                    properties:
                      caRef:
                        description: caRef names PEM certificates to trust beside
                          the system's.
                        properties:
                          key:
                            description: key is the key within the Secret's data.
                            maxLength: 253
                            pattern: ^[-._a-zA-Z0-9]+$
                            type: string
                          name:
                            description: name is the name of the Secret.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      clientCertificate:
                        description: clientCertificate is presented only to the scheme,
                          host and port of the source's url.
                        properties:
                          certificateRef:
                            description: certificateRef names the PEM certificate
                              chain, such as a TLS Secret's tls.crt.
                            properties:
                              key:
                                description: key is the key within the Secret's data.
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              name:
                                description: name is the name of the Secret.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                type: string
                            required:
                            - key
                            - name
                            type: object
                          keyRef:
                            description: keyRef names the PEM private key, such as
                              a TLS Secret's tls.key.
                            properties:
                              key:
                                description: key is the key within the Secret's data.
                                maxLength: 253
                                pattern: ^[-._a-zA-Z0-9]+$
                                type: string
                              name:
                                description: name is the name of the Secret.
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                                type: string
                            required:
                            - key
                            - name
                            type: object
                        required:
                        - certificateRef
                        - keyRef
                        type: object
                    type: object
                  url:
                    description: |-
                      url is the address of the first page, http or https. It must not hold credentials, since everyone
                      who may read the mirror sees it; use auth.
                    maxLength: 2048
                    type: string
                    x-kubernetes-validations:
                    - message: url must be an absolute http or https URL
                      rule: isURL(self) && url(self).getScheme() in ['http', 'https']
                        && url(self).getHostname() != ''
                    - message: url must not hold credentials; put them in a Secret
                        and name it in source.auth
                      rule: '!self.matches(''^[^/]*//[^/?#]*@'') && !self.matches(''(?i)[?&]((access|api|auth|private)[_-]?token|token|api[_-]?key|password|(client[_-]?)?secret)='')'
                type: object
                x-kubernetes-validations:
                - message: set exactly one of url, oci and kubernetes
                  rule: '[has(self.url), has(self.oci), has(self.kubernetes)].filter(x,
                    x).size() == 1'
                - fieldPath: .oci
                  message: an artifact's file is one page, so oci takes no method
                    and no way to a next page
                  rule: '!has(self.oci) || !(has(self.method) || has(self.paging)
                    && (has(self.paging.nextURL) || has(self.paging.cursor) || has(self.paging.offset)))'
                - fieldPath: .kubernetes
                  message: only confirm and timeout can stand beside kubernetes; the
                    other fields are for a url
                  rule: '!has(self.kubernetes) || !(has(self.format) && self.format
                    != ''JSON'' || has(self.method) || has(self.headers) || has(self.auth)
                    || has(self.allowPlainHTTP) || has(self.tls) || has(self.proxy)
                    || has(self.paging) || has(self.sequence))'
                - fieldPath: .csv
                  message: 'csv needs format: CSV'
                  rule: '!has(self.csv) || (has(self.format) && self.format == ''CSV'')'
                - fieldPath: .body
                  message: 'body needs method: POST'
                  rule: '!has(self.body) || (has(self.method) && self.method == ''POST'')'
                - fieldPath: .paging
                  message: paging.cursor.variable needs a body to put the variable
                    in
                  rule: '!has(self.paging) || !has(self.paging.cursor) || !has(self.paging.cursor.variable)
                    || has(self.body)'
                - fieldPath: .tls
                  message: tls.clientCertificate needs an https url
                  rule: '!has(self.url) || !has(self.tls) || !has(self.tls.clientCertificate)
                    || !self.url.matches(''^(?i)http:'')'
                - fieldPath: .auth
                  message: credentials would go over plain HTTP; use https, or set
                    spec.source.allowPlainHTTP
                  rule: (has(self.allowPlainHTTP) && self.allowPlainHTTP) || !has(self.url)
                    || !has(self.auth) || !(self.url.matches('^(?i)http:') || (has(self.auth.oauth2)
                    && self.auth.oauth2.tokenURL.matches('^(?i)http:')))
                - fieldPath: .proxy
                  message: the proxy's password would go over plain HTTP; use https,
                    or set spec.source.allowPlainHTTP
                  rule: (has(self.allowPlainHTTP) && self.allowPlainHTTP) || !has(self.proxy)
                    || !has(self.proxy.basic) || !self.proxy.url.matches('^(?i)http:')
              suspend:
                description: 'suspend stops polling. It doesn''t stop the lease: the
                  list narrows when that ends.'
                type: boolean
            required:
            - maxStaleness
            - source
            type: object
            x-kubernetes-validations:
            - fieldPath: .interval
              message: interval must be at most half of maxStaleness, or the lease
                could end between two good polls
              rule: '!has(self.interval) || duration(self.interval) + duration(self.interval)
                <= duration(self.maxStaleness)'
            - fieldPath: .list
              message: list can't be changed; make a mirror with another name
              rule: (has(self.list) && self.list == 'Denylist') == (has(oldSelf.list)
                && oldSelf.list == 'Denylist')
            - fieldPath: .configMap
              message: a Denylist can't be published in a ConfigMap, whose readers
                would not see a freeze
              rule: '!has(self.list) || self.list != ''Denylist'' || !has(self.configMap)'
            - fieldPath: .guards.maxGrowthPercent
              message: maxGrowthPercent is for an Allowlist; a Denylist publishes
                additions at once, and has maxShrinkPercent
              rule: '!has(self.list) || self.list != ''Denylist'' || !has(self.guards)
                || !has(self.guards.maxGrowthPercent)'
            - fieldPath: .guards.maxShrinkPercent
              message: maxShrinkPercent is for a Denylist; an Allowlist publishes
                withdrawals at once, and has maxGrowthPercent
              rule: has(self.list) && self.list == 'Denylist' || !has(self.guards)
                || !has(self.guards.maxShrinkPercent)
          status:
            default:
              observedGeneration: -1
            description: status is what the controller last saw and published.
            properties:
              changeCount:
                description: |-
                  changeCount rises with each change of the entries, freeze, hold, override and exception. vapmirror history uses it to
                  tell whether its record has a gap.
                format: int64
                type: integer
              checkpoint:
                description: |-
                  checkpoint summarizes the InventoryCheckpoint, so that the controller can rebuild a deleted one
                  without allowing more than it did.
                properties:
                  confirmedAt:
                    description: confirmedAt is the time from which the lease counts.
                    format: date-time
                    type: string
                  kept:
                    description: kept names the keys that stay allowed during a freeze.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  keptRevision:
                    description: keptRevision is the digest of the entries that overlap
                      kept.
                    type: string
                  lostRevision:
                    description: lostRevision is the digest of a confirmed list that
                      couldn't be recovered.
                    type: string
                  match:
                    description: match is the mirror's match when the entries were
                      confirmed. It is left out for Exact.
                    enum:
                    - Exact
                    - Prefix
                    - Image
                    - Domain
                    - CIDR
                    type: string
                  narrowed:
                    description: narrowed is true once the lease has ended.
                    type: boolean
                  peaks:
                    description: peaks are the greater lengths that a Denylist has
                      had within the last day.
                    items:
                      description: Peak is a length that a Denylist had before it
                        shrank.
                      properties:
                        entries:
                          description: entries is the number of entries that the list
                            had, not counting those that expire by until.
                          format: int32
                          type: integer
                        until:
                          description: until is when the shrink guard stops comparing
                            answers with this length.
                          format: date-time
                          type: string
                      required:
                      - entries
                      - until
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  replyDate:
                    description: replyDate is the Date header that a reply must be
                      later than to renew the lease.
                    format: date-time
                    type: string
                  revision:
                    description: revision is the digest of the checkpoint's entries.
                    type: string
                  source:
                    description: source is a digest of the source and selection that
                      gave the entries.
                    type: string
                  unconfirmed:
                    description: unconfirmed is how many of a Denylist's entries came
                      from answers that weren't confirmed.
                    format: int32
                    type: integer
                  usedApproval:
                    description: usedApproval is the last approval that let an answer
                      through.
                    type: string
                  validUntil:
                    description: validUntil is the end of the lease, whatever an override
                      says.
                    format: date-time
                    type: string
                  withdrawnAt:
                    description: withdrawnAt is the time of the latest withdrawal,
                      if that came after confirmedAt.
                    format: date-time
                    type: string
                required:
                - confirmedAt
                - keptRevision
                - revision
                - source
                - validUntil
                type: object
              conditions:
                description: |-
                  conditions are:
                  Ready: the last poll confirmed the inventory and its list is published; otherwise the cause.
                  Narrowed: a freeze is in force.
                  FailClosed: every binding that takes this list as its param refuses when it narrows, and the timer that ends its lease works.
                  Overridden: present while spec.override is set and hasn't ended.
                  ClockSkewed: present while the controller's clock differs from the API server's.
                  Outgrown: present while a binding reads the Allowlist or Denylist, and the list is too long for that object.
                  Waiting: present while the inventory's rate limit puts off the next poll.
                  Unwatched: present while source.kubernetes can be listed but not watched, so changes wait for a poll.
                  Stalled: present while no poll can succeed until someone edits the spec.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              configMapUID:
                description: configMapUID identifies the ConfigMap that the mirror
                  owns, even if its annotations are edited.
                type: string
              entries:
                description: entries is the number of published entries.
                format: int32
                type: integer
              exceptions:
                description: exceptions is the number of exceptions in force.
                format: int32
                type: integer
              held:
                description: held is the answer that guards.maxGrowthPercent or guards.maxShrinkPercent
                  holds back.
                properties:
                  additions:
                    description: additions is the number of keys that it would add
                      to an Allowlist.
                    format: int32
                    type: integer
                  longest:
                    description: |-
                      longest is the greatest length that the Denylist had within the last day. It is set if the answer is held for
                      being too much shorter than that.
                    format: int32
                    type: integer
                  removals:
                    description: removals is the number of keys that it would take
                      out of a Denylist.
                    format: int32
                    type: integer
                  revision:
                    description: |-
                      revision is the digest of the whole answer. Approving it approves no other. If the same answer
                      was the last to be approved, a number follows, such as -2.
                    type: string
                  sample:
                    description: sample holds the first few of the keys that it would
                      add or take out. vapmirror fetch prints the whole answer.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - additions
                - revision
                - sample
                type: object
              lastCallAt:
                description: |-
                  lastCallAt is when the receiver last accepted a call for this mirror. Any replica sets it, and the
                  leader then polls.
                format: date-time
                type: string
              lastConfirmedAt:
                description: |-
                  lastConfirmedAt is the time from which the lease counts: the start of a poll, less the Age of its
                  oldest page if a cache answered. While the inventory is unchanged it moves only when the lease is
                  renewed, about twice per maxStaleness.
                format: date-time
                type: string
              lastPollRequest:
                description: lastPollRequest is the value that the annotation vapmirror.io/poll
                  had when the last finished poll began.
                type: string
              narrowsAt:
                description: narrowsAt is when the list narrows unless a poll confirms
                  it first. It is absent once narrowed.
                format: date-time
                type: string
              observedGeneration:
                description: observedGeneration is the generation of the spec that
                  the last finished poll used.
                format: int64
                type: integer
              recommendedShards:
                description: recommendedShards is never written. It is accepted so
                  that a mirror exported from an earlier release can be read and applied.
                format: int32
                type: integer
              revision:
                description: revision is the digest of the published entries.
                type: string
              state:
                description: |-
                  state is one of:
                  Pending: no poll has finished yet, and the list is empty.
                  Confirmed: the last poll confirmed the inventory, and the list is what it said.
                  Stale: the last poll didn't, and the last confirmed list holds until narrowsAt.
                  Narrowed: there is no valid lease, and every key outside keep is refused.
                  Overridden: the list would be narrowed, and spec.override keeps it in force.
                  Unpublished: the list can't be written, so policies read an older one or none. It stands in place of
                  Confirmed or Overridden, and of Narrowed while the older list's lease lasts.
                type: string
              waitsUntil:
                description: |-
                  waitsUntil is the time before which the inventory has asked not to be polled. It is set only while
                  the condition Waiting is present.
                format: date-time
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}

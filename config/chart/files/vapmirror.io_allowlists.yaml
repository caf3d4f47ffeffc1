---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: allowlists.vapmirror.io
spec:
  group: vapmirror.io
  names:
    categories:
    - vapmirror
    kind: Allowlist
    listKind: AllowlistList
    plural: allowlists
    singular: allowlist
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.validUntil
      name: Valid until
      type: string
    - jsonPath: .spec.narrowed
      name: Narrowed
      type: boolean
    - jsonPath: .spec.revision
      name: Revision
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Allowlist is a mirror's list as one object, for people and for policies that are written by hand. It holds
          up to 50,000 entries and 1.4 MB. The controller writes it, gives it the name of its InventoryMirror, and
          undoes any other edit while that mirror exists.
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
            description: spec is what a policy sees as params.spec.
            properties:
              confirmedAt:
                description: confirmedAt is the time from which the lease counts.
                  A policy can quote it when it refuses.
                format: date-time
                pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-](0\d|1[0-4]):[0-5]\d)$
                type: string
              entries:
                additionalProperties:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                default: {}
                description: |-
                  entries maps each allowed key to its attributes. It is always present, even when empty.
                  Look a key up with `key in params.spec.entries`, which costs the same at any size.
                type: object
                x-kubernetes-map-type: atomic
              exceptions:
                description: exceptions each allow one key for one workload, until
                  their own time.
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
                type: array
                x-kubernetes-list-type: atomic
              keep:
                additionalProperties:
                  type: boolean
                default: {}
                description: keep names the entries that stay allowed after validUntil.
                  It is always present, even when empty.
                type: object
                x-kubernetes-map-type: atomic
              lengths:
                description: |-
                  lengths holds, longest first, the lengths of the list's prefixes, under match Prefix or CIDR. A
                  policy cuts a key to each of them to find the patterns that could cover it.
                items:
                  format: int32
                  type: integer
                type: array
                x-kubernetes-list-type: atomic
              match:
                description: |-
                  match says which keys an entry covers. Entries and keep hold patterns in their normal form.
                  It is left out for Exact.
                enum:
                - Exact
                - Prefix
                - Image
                - Domain
                - CIDR
                type: string
              narrowed:
                description: narrowed is true once the controller has cut entries
                  down to keep.
                type: boolean
              revision:
                description: revision is a SHA-256 digest of entries.
                type: string
              validUntil:
                description: |-
                  validUntil is the end of the lease. A lease-aware policy refuses a request that the API server
                  stamps at or after this time, unless keep names its key. It is 1970-01-01T00:00:00Z until the
                  inventory is first confirmed.
                format: date-time
                pattern: ^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-](0\d|1[0-4]):[0-5]\d)$
                type: string
            required:
            - validUntil
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}

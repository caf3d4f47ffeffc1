---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
  name: inventorycheckpoints.vapmirror.io
spec:
  group: vapmirror.io
  names:
    kind: InventoryCheckpoint
    listKind: InventoryCheckpointList
    plural: inventorycheckpoints
    singular: inventorycheckpoint
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.confirmedAt
      name: Confirmed
      type: date
    - jsonPath: .spec.validUntil
      name: Valid until
      type: string
    - jsonPath: .spec.narrowed
      name: Narrowed
      type: boolean
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          InventoryCheckpoint is the controller's record of the last list that an inventory confirmed. It has
          the name of its InventoryMirror. The published list is derived from it, so a restart or a new leader
          publishes the same list. Whoever may edit it may decide what is admitted.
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
            description: spec is the record.
            properties:
              confirmedAt:
                description: confirmedAt is when the poll that confirmed the entries
                  started, less the Age of its oldest page if a cache answered.
                format: date-time
                type: string
              entries:
                description: |-
                  entries is the last confirmed list, as JSON that is gzipped and in base64. The API server takes
                  seconds over a large map, and no time over a string.
                type: string
              kept:
                description: |-
                  kept is what stays allowed after narrowing. It only shrinks, so that no edit of the mirror
                  widens a list that is unconfirmed.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              list:
                description: list is the kind of list that the entries belong to.
                  It is left out for an Allowlist.
                enum:
                - Allowlist
                - Denylist
                type: string
              lostRevision:
                description: |-
                  lostRevision is set if the checkpoint was deleted and only its kept entries could be recovered. It is
                  the digest of the list that was lost, which the guards let through when the inventory returns it.
                type: string
              match:
                description: match is the mirror's match when the entries were confirmed,
                  which decides how they are written. It is left out for Exact.
                enum:
                - Exact
                - Prefix
                - Image
                - Domain
                - CIDR
                type: string
              narrowed:
                description: narrowed is true once the lease has ended. Only a new
                  confirmation clears it.
                type: boolean
              parts:
                description: |-
                  parts holds the digests of the shards, in the operator's namespace, that hold the entries of a long
                  list in place of entries. Earlier releases gave the names of other ConfigMaps here.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              peaks:
                description: |-
                  peaks are the greater lengths that a Denylist has had within the last day, longest first. The shrink
                  guard measures an answer against them.
                items:
                  description: Peak is a length that a Denylist had before it shrank.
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
                description: |-
                  replyDate is the Date header that a reply must be later than to renew the lease. It comes from the last
                  confirming reply that had one. If a later reply withdrew keys, it is one second before that reply's Date.
                format: date-time
                type: string
              source:
                description: source is a digest of the mirror's source and selection
                  at the time of the poll that confirmed the entries.
                type: string
              unconfirmed:
                description: |-
                  unconfirmed is how many of a Denylist's entries came from answers that weren't confirmed. The
                  shrink guard leaves them out of the list's size.
                format: int32
                type: integer
              usedApproval:
                description: |-
                  usedApproval is the last value of the annotation vapmirror.io/approve that let an answer through. That
                  value can't approve a second answer.
                type: string
              validUntil:
                description: validUntil is the end of the lease that this confirmation
                  earned.
                format: date-time
                type: string
              withdrawnAt:
                description: |-
                  withdrawnAt is the time of the latest withdrawal in entries, if that came after confirmedAt, as when a
                  poll's additions were held back. An answer from before this time can't add a key. For a Denylist it is
                  the time of the latest addition, and an earlier answer can't remove a key.
                format: date-time
                type: string
            required:
            - confirmedAt
            - entries
            - source
            - validUntil
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}

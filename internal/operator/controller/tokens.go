package controller

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	authenticationv1 "k8s.io/api/authentication/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/vapmirror/vapmirror/internal/inventory/auth"
	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// tokens gives out the tokens that the kubelet projects into the controller's Pod, each only for the uses that the
// administrator named. None of them may open the API server to whoever gets it.
type tokens struct {
	identities auth.Identities
	reviews    client.Writer
	// reviewed holds, by its file, the last token that the API server was seen to refuse.
	reviewed sync.Map
}

func (t *tokens) Token(ctx context.Context, use auth.Use) (string, error) {
	identity, err := t.identities.Find(use)
	if err != nil {
		return "", err
	}
	content, err := os.ReadFile(identity.TokenFile)
	if err != nil {
		return "", err
	}
	token := strings.TrimSpace(string(content))
	if last, _ := t.reviewed.Load(identity.TokenFile); last == token {
		return token, nil
	}
	if audiences, err := auth.Audiences(token); err != nil || !slices.Equal(audiences, []string{identity.Audience}) {
		return "", fmt.Errorf("%s holds no token for just the audience %q", identity.TokenFile, identity.Audience)
	}
	// Only the API server knows which audiences are its own. A review that names none asks about those.
	review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}}
	if err := t.reviews.Create(ctx, review); err != nil {
		return "", fmt.Errorf("the API server can't be asked whether it would accept the token: %w", err)
	}
	if review.Status.Authenticated {
		return "", pollerr.Errorf(pollerr.InvalidSpec, "the API server accepts tokens for the audience %q, so none is sent; choose another", identity.Audience)
	}
	// A review also fails for a passing cause, such as a Pod that the API server doesn't see yet. Only its words tell them apart.
	if !strings.Contains(review.Status.Error, "is invalid for the target audiences") {
		return "", fmt.Errorf("the API server doesn't confirm that it refuses the token in %s for its audience", identity.TokenFile)
	}
	t.reviewed.Store(identity.TokenFile, token)
	return token, nil
}

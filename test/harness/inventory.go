package harness

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
)

// InventoryToken is the bearer token that an Inventory asks for.
const InventoryToken = "not-a-real-token"

const inventoryPageSize = 2

// Record is one row of an Inventory.
type Record struct {
	Name   string   `json:"name"`
	Status string   `json:"status"`
	Teams  []string `json:"teams"`
}

// Inventory is a small paged inventory service, in the shape that the sample's mirror expects.
type Inventory struct {
	*httptest.Server
	// Polls counts the requests for a first page.
	Polls atomic.Int64

	mu      sync.Mutex
	records []Record
	fault   http.Handler
}

// StartInventory serves the names as available to every team.
func StartInventory(names ...string) *Inventory {
	inventory := &Inventory{}
	for _, name := range names {
		inventory.Put(name, "*")
	}
	inventory.Server = httptest.NewServer(inventory)
	return inventory
}

// Close stops the server without waiting for a request that hangs.
func (i *Inventory) Close() {
	_ = i.Listener.Close()
	i.CloseClientConnections()
	i.Server.Close()
}

// Put makes a name available to some teams.
func (i *Inventory) Put(name string, teams ...string) {
	i.set(Record{Name: name, Status: "available", Teams: append([]string{}, teams...)})
}

// Withdraw marks a name as retired.
func (i *Inventory) Withdraw(name string) {
	i.set(Record{Name: name, Status: "retired", Teams: []string{}})
}

func (i *Inventory) set(record Record) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.records = slices.Clone(i.records)
	if index := slices.IndexFunc(i.records, func(r Record) bool { return r.Name == record.Name }); index >= 0 {
		i.records[index] = record
	} else {
		i.records = append(i.records, record)
	}
}

// SetFault has a handler answer in the inventory's place, until it is set to nil.
func (i *Inventory) SetFault(fault http.Handler) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.fault = fault
}

// Unavailable is the fault of a service that is down behind its load balancer.
var Unavailable = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
	http.Error(w, "no healthy upstream", http.StatusServiceUnavailable)
})

// OnePage answers with all of these records at once, in the place of an Inventory's own.
func OnePage(records []Record) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(map[string]any{"count": len(records), "next": nil, "results": records}) // The client may have gone.
	})
}

// Hang is the fault of a service that accepts a request and never answers.
var Hang = http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })

func (i *Inventory) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !r.URL.Query().Has("offset") {
		i.Polls.Add(1)
	}
	i.mu.Lock()
	fault := i.fault
	i.mu.Unlock()
	if fault != nil {
		fault.ServeHTTP(w, r)
		return
	}
	i.ServePage(w, r)
}

// ServePage answers as a healthy inventory would. A fault may call it.
func (i *Inventory) ServePage(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "Bearer "+InventoryToken {
		http.Error(w, "who are you?", http.StatusUnauthorized)
		return
	}
	i.mu.Lock()
	records := i.records
	i.mu.Unlock()

	offset, _ := strconv.Atoi(r.URL.Query().Get("offset"))
	offset = min(max(offset, 0), len(records))
	end := min(offset+inventoryPageSize, len(records))
	page := struct {
		Count   int      `json:"count"`
		Next    *string  `json:"next"`
		Results []Record `json:"results"`
	}{Count: len(records), Results: append([]Record{}, records[offset:end]...)}
	if end < len(records) {
		page.Next = new(fmt.Sprintf("?offset=%d", end))
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(page) // The client may have gone.
}

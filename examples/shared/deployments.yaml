# Five Deployments that read one ConfigMap. With more than three, Restamp tries a change on one of them first.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  labels: { tier: backend }
spec:
  selector:
    matchLabels: { app: api }
  template:
    metadata:
      labels: { app: api, tier: backend }
    spec:
      containers:
        - name: app
          image: example.com/api:1
          envFrom:
            - configMapRef: { name: database }
          readinessProbe:
            tcpSocket: { port: 8080 }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: billing
  labels: { tier: backend }
spec:
  selector:
    matchLabels: { app: billing }
  template:
    metadata:
      labels: { app: billing, tier: backend }
    spec:
      containers:
        - name: app
          image: example.com/billing:1
          envFrom:
            - configMapRef: { name: database }
          readinessProbe:
            tcpSocket: { port: 8080 }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cart
  labels: { tier: backend }
spec:
  selector:
    matchLabels: { app: cart }
  template:
    metadata:
      labels: { app: cart, tier: backend }
    spec:
      containers:
        - name: app
          image: example.com/cart:1
          envFrom:
            - configMapRef: { name: database }
          readinessProbe:
            tcpSocket: { port: 8080 }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: mailer
  labels: { tier: backend }
spec:
  selector:
    matchLabels: { app: mailer }
  template:
    metadata:
      labels: { app: mailer, tier: backend }
    spec:
      containers:
        - name: app
          image: example.com/mailer:1
          envFrom:
            - configMapRef: { name: database }
          readinessProbe:
            tcpSocket: { port: 8080 }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: search
  labels: { tier: backend }
spec:
  selector:
    matchLabels: { app: search }
  template:
    metadata:
      labels: { app: search, tier: backend }
    spec:
      containers:
        - name: app
          image: example.com/search:1
          envFrom:
            - configMapRef: { name: database }
          readinessProbe:
            tcpSocket: { port: 8080 }

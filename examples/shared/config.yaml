apiVersion: v1
kind: ConfigMap
metadata:
  name: database
data:
  DB_HOST: db.example.com
  DB_PORT: '5432'
